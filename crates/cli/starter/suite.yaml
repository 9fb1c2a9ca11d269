# A starter suite. It runs at once, on the replies in replies.jsonl, which were written for this example.
#
# To ask a real model, replace the `model` line with one of these, and put its key in the environment or in .env:
#   model: openai:gpt-5-mini              # OPENAI_API_KEY; for a local server, set OPENAI_BASE_URL and no key
#   model: gemini:gemini-2.5-flash        # GEMINI_API_KEY
#   model: anthropic:claude-haiku-4-5     # ANTHROPIC_API_KEY
model: replay:replies.jsonl

prompt: |
  Sort this support message. Reply with JSON only, in this schema:
  {{ schema }}

  Message: {{ input }}

guard:
  name: ticket
  version: 1
  schema:
    type: object
    properties:
      team: {type: string, enum: [billing, shipping, account]}
      urgent: {type: boolean}
    required: [team, urgent]
    additionalProperties: false

cases:
  - id: double_charge
    input: I was charged twice and my rent is due tomorrow.
    expected: {team: billing, urgent: true}
  - id: late_parcel
    input: No rush, but where is my parcel?
    expected: {team: shipping, urgent: false}
