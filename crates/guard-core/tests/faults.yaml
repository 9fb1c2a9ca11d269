# Guards whose examples cause every kind of fault. The replies were written for this file.
# catalogue.rs locks what each gives, and docs/codes.md is generated from the first example of each kind.
- name: parse
  version: 1
  examples:
    - {name: no reply, reply: null, expect: no_output}
    - {name: blank, reply: " \n", expect: no_output}
    - {name: fence, reply: "```json\n{\"answer\": 15}\n```", expect: code_fence}
    - {name: reasoning, reply: '<think>{"answer": 14}</think>{"answer": 15}', expect: reasoning_prefix}
    - {name: reasoning with no opening tag, reply: 'Ten and five.</think>{"answer": 15}', expect: reasoning_prefix}
    - {name: text before, reply: 'Sure! {"answer": 15}', expect: surrounding_text}
    - {name: text after, reply: "{\"answer\": 15}\nHope that helps.", expect: surrounding_text}
    - {name: cut off, reply: '{"answer": [15, ', expect: truncated}
    - {name: repeated key, reply: '{"answer": 14, "answer": 15}', expect: duplicate_key}
    - name: too deep
      reply: "[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[\
        [[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[[["
      expect: over_limit
    - {name: trailing comma, reply: '{"answer": 15,}', expect: invalid_json}
    - {name: prose, reply: the answer is fifteen, expect: invalid_json}
    - {name: single quotes, reply: "{'answer': 15}", expect: invalid_json}
    - {name: python literal, reply: '{"ok": True}', expect: invalid_json}
    - {name: no colon, reply: '{"answer" 15}', expect: invalid_json}
    - {name: bare quote, reply: '{"note": "a "b" c"}', expect: invalid_json}
    - {name: bad escape, reply: '{"path": "C:\data"}', expect: invalid_json}
    - {name: raw line break, reply: "{\"note\": \"一\n二\"}", expect: invalid_json}
    - {name: half a surrogate pair, reply: '{"note": "\ud83d"}', expect: invalid_json}
    - {name: leading zero, reply: '{"answer": 015}', expect: invalid_json}
    - {name: not a number, reply: '{"answer": NaN}', expect: invalid_json}
    - {name: infinity, reply: '{"answer": -Infinity}', expect: invalid_json}
    - {name: overflowing exponent, reply: '{"answer": 1e999}', expect: invalid_json}

- name: unwrap
  version: 1
  unwrap: true
  examples:
    - {name: both wrappers, reply: "<think>{\"answer\": 14}</think>\n```json\n{\"answer\": 15}\n```", expect: passed}

- name: shorthand
  version: 1
  schema: {type: object, required: {answer: number, unit: string}}
  examples:
    - {name: wrong type, reply: {answer: "15", unit: m}, expect: type}
    - {name: not an object, reply: [15], expect: type}
    - {name: missing key, reply: {anwser: 15, unit: m}, expect: required}
    - {name: key by key as listed, reply: {unit: null, answer: true}, expect: type}

- name: schema
  version: 1
  schema:
    type: object
    additionalProperties: false
    properties:
      status: {enum: [success, failure]}
      count: {type: integer, minimum: 1, maximum: 9, multipleOf: 2}
      share: {exclusiveMinimum: 0, exclusiveMaximum: 1}
      level: {const: 1}
      code: {type: string, minLength: 2, maxLength: 3, pattern: "^[A-Z]+$"}
      day: {type: string, format: date}
      tags: {type: array, minItems: 1, maxItems: 2, uniqueItems: true, contains: {const: main}}
      extras: {type: object, minProperties: 1, maxProperties: 1, propertyNames: {maxLength: 2}}
      pair: {prefixItems: [true, true], items: false}
      name: {not: {const: admin}}
      size: {oneOf: [{type: integer}, {type: number}]}
      contact: {anyOf: [{required: [email]}, {required: [phone]}]}
      next_step:
        anyOf:
          - {type: object, required: [kind], properties: {kind: {enum: [data_check, general_advice]}}}
          - {type: "null"}
      shape:
        oneOf:
          - {type: object, required: [radius], properties: {is: {const: circle}, radius: {type: number}}}
          - {type: object, required: [side], properties: {is: {const: square}, side: {type: number}}}
  examples:
    - {name: misspelt key, reply: {stauts: success}, expect: additionalProperties}
    - {name: unknown key, reply: {confidence: 1}, expect: additionalProperties}
    - {name: not in the enum, reply: {status: Success}, expect: enum}
    - {name: constant as text, reply: {level: "1"}, expect: type}
    - {name: too little, reply: {count: 0, share: 0, code: A, tags: [], extras: {}}, expect: minimum}
    - {name: too much, reply: {count: 11, share: 1, code: abcd, tags: [a, a, a], extras: {a: 1, abc: 2}}, expect: maximum}
    - {name: other keywords, reply: {day: 2026-02-30, pair: [1, 2, 3], name: admin, size: 1}, expect: format}
    - {name: no clear alternative, reply: {contact: {}}, expect: anyOf}
    - {name: inside an alternative, reply: {next_step: {kind: see_doctor}}, expect: enum}
    - {name: no alternative of this type, reply: {next_step: none}, expect: type}
    - {name: inside a tagged alternative, reply: {shape: {is: square, side: "2"}}, expect: type}
    - {name: unknown tag, reply: {shape: {is: star}}, expect: enum}

- name: recursive
  version: 1
  schema:
    anyOf:
      - {type: array, items: {$ref: "#"}, minItems: 1}
      - {type: array, items: {$ref: "#"}, maxItems: 1}
      - {type: number}
  examples:
    - {name: a fault far down, reply: "[[[[[[[[[[[[[[[[[[[[null]]]]]]]]]]]]]]]]]]]]", expect: over_limit}

- name: evidence
  version: 1
  evidence: {each: "$.sources[*]"}
  rules:
    - {id: has_sources, non_empty: $.sources}
    - id: kind_matches
      cited:
        field: kind
        table: [{document: order, under: $.lines, must_be: item}, {under: $, must_be: note}]
    - {id: total_is_right, require: "this.total == documents.order.lines | sum(attribute='amount')"}
  examples:
    - name: hyphen in a name
      documents: &documents
        order: {ship-to: Taipei, lines: [{amount: 0.1}, {amount: 0.2}]}
        terms: {days: 30}
      reply: {sources: [{document: order, path: $.ship-to}]}
      expect: bad_path
    - {name: broken filter, documents: *documents, reply: {sources: [{document: order, path: "$.lines[?"}]}, expect: bad_path}
    - {name: no path, documents: *documents, reply: {sources: [{document: order}]}, expect: bad_path}
    - name: too much work
      documents: *documents
      reply: {sources: [{document: order, path: "$..[?$..[?$..[?$..[?$..[?$..*]]]]]"}]}
      expect: bad_path
    - {name: unknown document, documents: *documents, reply: {sources: [{document: bill, path: $}]}, expect: unknown_document}
    - {name: which document, documents: *documents, reply: {sources: [$.days]}, expect: unknown_document}
    - name: paths that lead nowhere
      documents: *documents
      reply:
        sources:
          - {document: order, path: "$.lines[0].amuont"}
          - {document: order, path: "$.lines[2].amount"}
          - {document: terms, path: $.days.net}
      expect: path_not_found
    - {name: no sources, documents: *documents, reply: {sources: [], total: 0.3}, expect: has_sources}
    - name: wrong labels
      documents: *documents
      reply:
        total: 0.3
        sources: [{document: order, path: "$['lines'][-1]", kind: note}, {document: order, path: $.*, kind: note}]
      expect: kind_matches
    - {name: wrong total, documents: *documents, reply: {total: 0.4}, expect: total_is_right}
    - {name: no total, documents: *documents, reply: {}, expect: total_is_right}

- name: quotes
  version: 1
  evidence: {each: "$.fields[*]", in: invoice, quote: quote}
  examples:
    - name: invented quote
      documents: &invoice {invoice: ["Total due:  12.50"]}
      reply: {fields: [{quote: "Total due: 12.5."}]}
      expect: quote_not_found
    - {name: empty quote, documents: *invoice, reply: {fields: [{quote: " "}]}, expect: quote_not_found}

- name: claims
  version: 1
  claims: {text: [$], on_fail: block}
  examples:
    - name: a value of another day
      documents: &week
        week:
          unit: bpm
          daily: [{date: 2026-09-21, value: 58}, {date: 2026-09-22, value: 61}]
          required_observations: 14
      reply: [On 21 September it was 61 bpm.]
      expect: unsupported_number
    - {name: a day outside the data, documents: *week, reply: [９月３０日為 61 bpm。], expect: unsupported_date}
    - {name: observations become days, documents: *week, reply: [The baseline needs 14 days.], expect: wrong_unit}

- name: tools
  version: 1
  tools:
    refund:
      arguments: {type: object, required: {amount: number}}
      rules: [{id: small_refund, require: this.amount <= 100}]
      result: {type: object}
      max_calls: 1
  examples:
    - {name: unlisted tool, tool_calls: [{function: {name: refunds, arguments: "{}"}}], expect: unknown_tool}
    - {name: cut arguments, tool_calls: [{function: {name: refund, arguments: '{"amount'}}], expect: truncated}
    - {name: wrong argument, tool_calls: [{function: {name: refund, arguments: '{"amount": "5"}'}}], expect: type}
    - {name: wrong result, tool_calls: [{function: {name: refund, arguments: '{"amount": 5}'}, result: done}], expect: type}
    - name: too much and too often
      tool_calls:
        - {function: {name: refund, arguments: '{"amount": 500}'}}
        - {function: {name: refund, arguments: '{"amount": 5}'}}
      expect: too_many_calls

- name: limits
  version: 1
  schema: {properties: {title: {pattern: '^(?!\s)(\w+\s?)*(?<!\s)$'}}}
  examples:
    - {name: a pattern that backtracks without end, reply: {title: The quick brown fox jumps over the lazy dog again.}, expect: over_limit}

- name: quote_edges
  version: 1
  evidence: {each: $, quote: quote}
  examples:
    - name: a quote that ends inside a number
      documents: {terms: [Shipping is free above $150.]}
      reply: {quote: free above $15}
      expect: quote_not_found
