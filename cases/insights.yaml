# Insights about two synthetic weeks of wearable data, asked for with and without the API's own schema mode.
#   replyguard run cases/insights.yaml --model openai:NAME
guard: insight@2
prompt_file: weeks/prompt.txt
repeat: 3
max_tokens: 1024
conditions:
  prompt_only: {}
  api_schema: {api_schema: true}
cases:
  # No baseline is ready, and a note explains a missing day.
  - id: summary
    documents: {summary: weeks/summary.json, context: weeks/context.json}
  # The baselines are stable, rmssd is flagged low, and there is no context.
  - id: supplement
    documents: {summary: weeks/supplement.json}
