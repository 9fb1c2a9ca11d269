# replyguard run cases/invoices/suite.yaml [--model openai:NAME]. The invoices and the replies were written for this example.
model: replay:replies.jsonl
guard: guard.yaml
cases: invoices.csv
columns: {id: Invoice, documents.invoice: File, expected.number: Invoice, expected.seller: Seller, expected.date: Date,
          expected.currency: Currency, expected.total: Total, expected.lines: Lines}
prompt: "Extract this invoice, and quote the words behind each value. Reply in this schema: {{ schema }}\n{{ documents.invoice }}"
grading:
  ignore: [$.sources]
  fields:
    $.seller: {as: text}
    $.date: {as: date, order: dmy}
    $.currency: {as: class, min_recall: 0.5}
    $.total: {as: number, tolerance: 0.01, min_accuracy: 0.8}
    $.lines: {unordered: true}
    $.lines[*].item: {as: text, similarity: 0.9}
checks:
  - {id: iso_date, regex: '^\d{4}-\d\d-\d\d$', at: $.date, on_fail: warn}
  - {id: total_is_quoted, require: "'total' in reply.sources | map(attribute='field') | list"}
min_pass_rate: 0.4 # three replies are at fault on purpose
