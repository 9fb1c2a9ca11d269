# A tour on stored replies, which were written for this example: no model is called, and no key is needed.
model: replay:quickstart.replies.jsonl
prompt: |
  The order: {{ documents.order }}
  {{ input }} Reply with JSON only: the number as "answer", and as "sources" the JSONPaths that you used.
guard:
  name: cited_answer
  version: 1
  schema: {type: object, required: {answer: number, sources: array}}
  evidence: {each: "$.sources[*]"}
min_pass_rate: 0.5 # two of the four replies are bad on purpose
cases:
  - id: lamps
    input: How many lamps were ordered?
    expected: {answer: 2}
    documents: &documents
      order: {lines: [{item: lamp, quantity: 2, price: 30}, {item: bulb, quantity: 6, price: 4}], shipping: 5}
  - {id: bulb_price, input: "What does one bulb cost?", expected: {answer: 4}, documents: *documents}
  - {id: total, input: "What is the total, with shipping?", expected: {answer: 89}, documents: *documents}
  - {id: discount, input: "How large is the discount?", expected: {answer: 0}, documents: *documents}
grading: {method: json_subset}
