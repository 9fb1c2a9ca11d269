# The insight suite under insight@1, whose rule on step counts is wrong. docs/changing-a-guard.md tells the story.
# The replies were written for this example; no model is called.
guard: insight@1
model: replay:wrong-rule.replies.jsonl
prompt_file: weeks/prompt.txt
repeat: 2
conditions:
  prompt_only: {}
  api_schema: {api_schema: true}
cases:
  - id: summary
    documents: {summary: weeks/summary.json, context: weeks/context.json}
  - id: supplement
    documents: {summary: weeks/supplement.json}
