groups:
  - name: framefuse
    rules:
      - alert: FramefuseOverRealTimeBudget
        expr: >-
          sum by (namespace, release, stage) (rate(framefuse_frames_over_budget_total{SCOPE}[10m]))
          / sum by (namespace, release, stage) (rate(framefuse_frame_seconds_count{SCOPE}[10m])) > 0.25
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.stage }} takes more than 40 ms for over a quarter of its frames.
          runbook_url: RUNBOOK#framefuseoverrealtimebudget
      - alert: FramefuseLiveLag
        expr: max by (namespace, release) (framefuse_live_lag_seconds{SCOPE}) > 10
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: A live stream is examined more than 10 s late.
          runbook_url: RUNBOOK#framefuselivelag
      - alert: FramefuseShardMissing
        expr: min by (namespace, release, role) (framefuse_ready_replicas{SCOPE}) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: A shard of the {{ $labels.role }} has no replica that is ready, so queries fail.
          runbook_url: RUNBOOK#framefuseshardmissing
      - alert: FramefuseIndexStale
        expr: max by (namespace, release, kind) (framefuse_index_age_seconds{SCOPE}) > 60
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: The {{ $labels.kind }} cannot follow the catalog.
          runbook_url: RUNBOOK#framefuseindexstale
      - alert: FramefuseErrors
        expr: >-
          sum by (namespace, release)
          (rate(framefuse_calls_total{SCOPE,component='gateway',code=~'UNAVAILABLE|RESOURCE_EXHAUSTED|INTERNAL',method!~'Extract|Search|Match|Fuse'}[5m]))
          / sum by (namespace, release)
          (rate(framefuse_calls_total{SCOPE,component='gateway',method!~'Extract|Search|Match|Fuse'}[5m])) > 0.05
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: More than 5% of calls fail through no fault of their callers.
          runbook_url: RUNBOOK#framefuseerrors
