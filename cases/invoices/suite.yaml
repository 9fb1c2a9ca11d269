# Extracts invoices from plain text. The invoices and the replies were written for this example.
#   replyguard run cases/invoices/suite.yaml [--model openai:NAME]
model: replay:replies.jsonl
guard: guard.yaml
cases: invoices.csv
columns: {id: Invoice, documents.invoice: File, expected.number: Invoice, expected.total: Total}
grading: {method: json_subset}
min_pass_rate: 0.6 # one reply leaves a line out on purpose
prompt: |
  Extract this invoice. For each value that you take, quote the words that it comes from.
  {{ documents.invoice }}
  Reply with JSON only, in this schema: {{ schema }}
