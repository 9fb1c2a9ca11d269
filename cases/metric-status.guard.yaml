# A contradiction that a schema lets through: both fields are valid alone, but not together.
#   replyguard test cases/metric-status.guard.yaml
name: metric_status
version: 1
schema:
  type: object
  required: [metrics]
  properties:
    metrics:
      type: array
      items:
        type: object
        required: [name, status, flagged]
        properties:
          name: {type: string}
          status: {enum: [undetermined, within_range, low, high]}
          flagged: {type: boolean}
rules:
  - id: undetermined_is_not_flagged
    each: $.metrics[*]
    require: "not (this.status == 'undetermined' and this.flagged)"
    message: "{{ this.name }} is undetermined, so it cannot be flagged"
examples:
  - name: a low metric may be flagged
    reply: {metrics: [{name: rmssd, status: low, flagged: true}, {name: resting_hr, status: undetermined, flagged: false}]}
    expect: passed
  - name: an undetermined one may not
    reply: {metrics: [{name: rmssd, status: undetermined, flagged: true}]}
    expect: undetermined_is_not_flagged
