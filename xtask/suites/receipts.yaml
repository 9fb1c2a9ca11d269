# `cargo xtask datasets` puts the cases beside this file, and runs it with and without `fields`.
cases: receipts.jsonl
columns: {id: receipt, input: text, expected.company: company, expected.date: date, expected.total: total}
guard:
  name: receipt
  version: 1
  schema:
    type: object
    additionalProperties: false
    required: [company, date, total]
    properties: {company: {type: string}, date: {type: string}, total: {type: number}}
prompt: |
  {{ input }}

  From the receipt above, give the company that issued it, its date, and the total that was paid.
  Reply with JSON only: {"company": text, "date": text, "total": number}
api_schema: true
temperature: 0
max_tokens: 120
min_pass_rate: 0
