# insight@2, with warnings for the numbers, dates and units in its sentences that the documents do not support.
name: insight
version: 3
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
        - {document: context, at: $.steps_daily, must_be: observation}
        - {document: context, at: "$.steps_daily[*]", must_be: observation}
        - {document: context, at: "$.steps_daily[*]['date','steps']", must_be: observation}
        - {document: context, under: $.steps_daily} # anything goes
        - {document: context, under: $, must_be: data_note}
        - {document: summary, under: "$.metrics[*].daily", must_be: observation}
        - {document: summary, under: "$.metrics[*]['baseline','deviation']", must_be: program_judgement}
        - {document: summary, under: $.cross_metric, must_be: program_judgement}
claims:
  each: $.insights[*]
  text: [$.observation, $.interpretation, $.uncertainty, $.next_step.text]
  against: documents
  aliases:
    resting_hr: [resting heart rate, heart rate, resting pulse, RHR, 靜息心率, 静息心率, 安靜心率, 安静心率, 心率]
    rmssd: [HRV, heart rate variability, 心率變異, 心率变异, 心率變異度, 心率变异性]
    sleep_duration: [slept, asleep, 睡眠, 睡了]
    steps: [step count, 步數, 步数]
    baseline: [基線, 基线, 基準, 基准]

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
            - {document: context, path: $.steps_daily, kind: observation}
            - {document: context, path: "$.steps_daily[*]", kind: observation}
            - {document: context, path: "$.steps_daily[*]['date','steps']", kind: observation}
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
  - name: a step count called a note
    documents: *week
    reply: {insights: [{<<: *prose, evidence: [{document: context, path: "$.steps_daily[0].steps", kind: data_note}]}]}
    expect: kind_matches_path
  - name: a note called an observation
    documents: *week
    reply: {insights: [{<<: *prose, evidence: [{document: context, path: "$.missing[0].basis", kind: observation}]}]}
    expect: kind_matches_path
  - name: observations turned into days
    documents: *week
    reply:
      insights:
        - <<: *prose
          observation: 基線需要 14 天的資料。
          evidence: [{document: summary, path: "$.metrics[0].baseline", kind: program_judgement}]
    expect: wrong_unit
