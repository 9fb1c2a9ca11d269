# The worked example of a wrong guard. `context_is_data_note` is mistaken: daily step counts are observations.
# It blocks correct labels, and the repair loop then talks the model out of them. Use insight@2 or later.
name: insight
version: 1
schema: insight.schema.json
evidence:
  each: $.insights[*].evidence[*]
rules:
  - id: evidence_not_empty
    non_empty: $.insights[*].evidence
  - id: kind_matches_path
    cited:
      field: kind
      table:
        - {document: summary, under: "$.metrics[*].daily", must_be: observation}
        - {document: summary, under: "$.metrics[*]['baseline','deviation']", must_be: program_judgement}
        - {document: summary, under: $.cross_metric, must_be: program_judgement}
  - id: context_is_data_note
    cited:
      field: kind
      table:
        - {document: context, under: $, must_be: data_note}

# The replies below were written for these tests. A wildcard is judged at each place that it selects.
examples:
  - name: every place in a week with no baseline
    documents: &week {summary: examples/summary.json, context: examples/context.json}
    reply: &whole_summary
      insights:
        - <<: &prose {observation: A reading., interpretation: None yet., uncertainty: Few readings., next_step: null}
          evidence:
            - {document: summary, path: $, kind: data_note}
            - {document: summary, path: $.metrics, kind: observation}
            - {document: summary, path: "$.metrics[*]", kind: program_judgement}
            - {document: summary, path: "$.metrics[*]['name','unit']", kind: data_note}
            - {document: summary, path: "$.metrics[*].daily", kind: observation}
            - {document: summary, path: "$.metrics[*].daily..*", kind: observation}
            - {document: summary, path: "$.metrics[*]['baseline','deviation']", kind: program_judgement}
            - {document: summary, path: "$.metrics[*]['baseline','deviation'].*", kind: program_judgement}
            - {document: summary, path: $.cross_metric, kind: program_judgement}
            - {document: summary, path: $.cross_metric.status, kind: program_judgement}
    expect: passed
  - name: every place in a week with stable baselines
    documents: {summary: examples/supplement.json}
    reply: *whole_summary
    expect: passed
  - name: every place in the context
    documents: *week
    reply:
      insights:
        - <<: *prose
          evidence:
            - {document: context, path: $, kind: data_note}
            - {document: context, path: $.steps_daily, kind: data_note}
            - {document: context, path: "$.steps_daily[*]", kind: data_note}
            - {document: context, path: "$.steps_daily[*]['date','steps']", kind: data_note}
            - {document: context, path: "$.steps_daily[*].source", kind: data_note}
            - {document: context, path: $.missing, kind: data_note}
            - {document: context, path: $.missing..*, kind: data_note}
    expect: passed
  - name: an insight with no evidence
    documents: *week
    reply: {insights: [{<<: *prose, evidence: []}]}
    expect: evidence_not_empty
  - name: a metric that does not exist
    documents: *week
    reply: {insights: [{<<: *prose, evidence: [{document: summary, path: "$.metrics[9].daily", kind: observation}]}]}
    expect: path_not_found
  - name: a reading called a judgement
    documents: *week
    reply: {insights: [{<<: *prose, evidence: [{document: summary, path: "$.metrics[0].daily[0].value", kind: program_judgement}]}]}
    expect: kind_matches_path
  - name: a baseline called an observation
    documents: *week
    reply: {insights: [{<<: *prose, evidence: [{document: summary, path: "$.metrics[0].baseline.status", kind: observation}]}]}
    expect: kind_matches_path
  - name: a step count called an observation, which is right, and is blocked
    documents: *week
    reply: {insights: [{<<: *prose, evidence: [{document: context, path: "$.steps_daily[0].steps", kind: observation}]}]}
    expect: context_is_data_note
