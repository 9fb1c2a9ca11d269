# Three faults of wording that pass every layer of the guard.
#   replyguard review RUN --rubric cases/insight.rubric.yaml -o sentences.csv
name: insight_wording
labels:
  unit_changed: A number is real, but its unit is not the document's, as when 14 observations become 14 days.
  assumed_as_fact: A reason that a note gives only as the scenario's design is stated as a confirmed cause.
  advice_as_data_check: A next_step of the kind data_check holds health advice, such as seeing a doctor.
fields:
  - $.insights[*]['observation','interpretation','uncertainty']
  - $.insights[*].next_step.text
patterns:
  - (?i)(\d+|fourteen|十四)[ -]*(\w+ )?(days?|nights?|observations?|readings?|天|日|筆|笔)
  - (?i)because|due to|caused?|reason|not worn|missing|gap|因為|因为|由於|由于|原因|導致|导致|未佩戴|未配戴|缺值|缺少
  - (?i)doctor|physician|medical|clinic|consult|professional|醫|医|諮詢|咨询|專業|专业
