# For promtool. In each case all is well for 30 minutes, and then it is not.
rule_files: [rules.yaml]
tests:
  - interval: 1m
    input_series:
      - series: 'framefuse_frame_seconds_count{namespace="ff",release="demo",stage="fuser"}'
        values: 0+100x70
      - series: 'framefuse_frames_over_budget_total{namespace="ff",release="demo",stage="fuser"}'
        values: 0+10x30 350+50x40
    alert_rule_test:
      - eval_time: 30m
        alertname: FramefuseOverRealTimeBudget
      - eval_time: 60m
        alertname: FramefuseOverRealTimeBudget
        exp_alerts:
          - exp_labels: {namespace: ff, release: demo, stage: fuser, severity: warning}
            exp_annotations:
              summary: The fuser takes more than 40 ms for over a quarter of its frames.
              runbook_url: docs/runbook.md#framefuseoverrealtimebudget
  - interval: 1m
    input_series:
      - series: 'framefuse_live_lag_seconds{namespace="ff",release="demo"}'
        values: 2+0x30 11+5x10
    alert_rule_test:
      - eval_time: 33m
        alertname: FramefuseLiveLag
      - eval_time: 40m
        alertname: FramefuseLiveLag
        exp_alerts:
          - exp_labels: {namespace: ff, release: demo, severity: warning}
            exp_annotations:
              summary: A live stream is examined more than 10 s late.
              runbook_url: docs/runbook.md#framefuselivelag
  - interval: 1m
    input_series:
      - series: 'framefuse_ready_replicas{namespace="ff",release="demo",role="indexer"}'
        values: 1+0x30 0+0x10
    alert_rule_test:
      - eval_time: 31m
        alertname: FramefuseShardMissing
      - eval_time: 35m
        alertname: FramefuseShardMissing
        exp_alerts:
          - exp_labels: {namespace: ff, release: demo, role: indexer, severity: critical}
            exp_annotations:
              summary: A shard of the indexer has no replica that is ready, so queries fail.
              runbook_url: docs/runbook.md#framefuseshardmissing
  - interval: 1m
    input_series:
      - series: 'framefuse_index_age_seconds{namespace="ff",release="demo",kind="indexer"}'
        values: 0+0x30 61+60x10
    alert_rule_test:
      - eval_time: 33m
        alertname: FramefuseIndexStale
      - eval_time: 40m
        alertname: FramefuseIndexStale
        exp_alerts:
          - exp_labels: {namespace: ff, release: demo, kind: indexer, severity: warning}
            exp_annotations:
              summary: The indexer cannot follow the catalog.
              runbook_url: docs/runbook.md#framefuseindexstale
  - interval: 1m
    input_series:
      - series: 'framefuse_calls_total{namespace="ff",release="demo",component="gateway",method="Detect",code="OK"}'
        values: 0+100x60
      - series: 'framefuse_calls_total{namespace="ff",release="demo",component="gateway",method="Detect",code="INVALID_ARGUMENT"}'
        values: 0+50x60
      - series: 'framefuse_calls_total{namespace="ff",release="demo",component="gateway",method="Detect",code="UNAVAILABLE"}'
        values: 0+1x30 50+20x30
    alert_rule_test:
      - eval_time: 30m
        alertname: FramefuseErrors
      - eval_time: 50m
        alertname: FramefuseErrors
        exp_alerts:
          - exp_labels: {namespace: ff, release: demo, severity: critical}
            exp_annotations:
              summary: More than 5% of calls fail through no fault of their callers.
              runbook_url: docs/runbook.md#framefuseerrors
