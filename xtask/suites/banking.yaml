# `cargo xtask datasets` puts the cases and the schema, which lists the 77 classes, beside this file.
cases: banking.jsonl
columns: {input: text, expected.category: category}
guard: {name: banking, version: 1, schema: banking.schema.json}
system: |
  Classify a bank customer's question. Reply with JSON only: {"category": one of the categories}
  The categories: {{ schema.properties.category.enum | join(', ') }}
api_schema: true
temperature: 0
max_tokens: 40
min_pass_rate: 0
grading: {fields: {$.category: {as: class}}}
