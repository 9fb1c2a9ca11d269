name: invoice
version: 2
schema:
  type: object
  additionalProperties: false
  required: [number, seller, date, currency, total, lines, sources]
  properties:
    number: {type: string}
    seller: {type: string}
    date: {type: string}
    currency: {type: string}
    total: {type: number}
    lines:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [item, amount]
        properties: {item: {type: string}, amount: {type: number}}
    sources:
      type: array
      items:
        type: object
        additionalProperties: false
        required: [field, quote]
        properties: {field: {type: string}, quote: {type: string}}
evidence:
  each: $.sources[*]
  in: invoice
  quote: quote
rules:
  - id: has_sources
    non_empty: $.sources
  - id: total_adds_up
    require: "this.total == this.lines | map(attribute='amount') | sum"
    message: "The lines do not add up to {{ this.total }}"
    repair: false # asked to mend this, a model would change a number until the two agree
examples:
  - name: a sum that floats would get wrong
    documents: &invoice {invoice: 007.txt}
    reply:
      number: "007"
      seller: Paper Supply
      date: 2026-05-10
      currency: USD
      total: 24.29
      lines: &lines [{item: Printer paper, amount: 19.99}, {item: Staples, amount: 0.10}, {item: Envelopes, amount: 4.20}]
      sources: &sources [{field: total, quote: Total due 24.29}]
    expect: passed
  - name: a total that is a cent off
    documents: *invoice
    reply: {number: "007", seller: Paper Supply, date: 2026-05-10, currency: USD, total: 24.30, lines: *lines, sources: *sources}
    expect: total_adds_up
  - name: an invented quote
    documents: *invoice
    reply: {number: "007", seller: Paper Supply, date: 2026-05-10, currency: USD, total: 24.29, lines: *lines, sources: [{field: total, quote: Grand total 24.29}]}
    expect: quote_not_found
  - name: no quote at all
    documents: *invoice
    reply: {number: "007", seller: Paper Supply, date: 2026-05-10, currency: USD, total: 24.29, lines: *lines, sources: []}
    expect: has_sources
