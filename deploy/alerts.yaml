# Prometheus rules for nodes scraped as job "evenhand". docs/operations.md says what each failure does.
groups:
  - name: evenhand
    rules:
      - alert: EvenhandNodeDown
        expr: up{job="evenhand"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped. If it is down, its unshipped events wait in its spool."

      - alert: EvenhandLosingEvents
        # A loss that is found at start-up is in the first sample, so it never shows as an increase.
        expr: |
          increase(evenhand_events_lost_total[10m]) > 0
            or (evenhand_events_lost_total > 0 and time() - process_start_time_seconds < 600)
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has lost events: its spool is full, unwritable or damaged."

      - alert: EvenhandSpoolFilling
        # Half of the default --spool-limit.
        expr: evenhand_spool_bytes > 4 * 2^30
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} holds {{ $value | humanize1024 }}B unshipped. At the cap it refuses events and loses exposures."

      - alert: EvenhandCannotShip
        # The window is longer than an insert's two-minute timeout, so that a hung ClickHouse counts too.
        expr: increase(evenhand_ship_failures_total[3m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot ship to ClickHouse. Events wait in its spool."

      - alert: EvenhandEngineHung
        expr: increase(evenhand_engine_hangs_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The embedded ClickHouse of {{ $labels.instance }} stopped answering, and was replaced."

      - alert: EvenhandStoreUnreachable
        expr: increase(evenhand_store_failures_total[2m]) > 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} cannot reach the store, and decides from its last snapshot."

      - alert: EvenhandNodesDisagree
        expr: max by (job) (evenhand_config_revision) != min by (job) (evenhand_config_revision)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The nodes of {{ $labels.job }} decide from different revisions of the experiments."

      - alert: EvenhandSourceStale
        # A failed sync is tried again after 15 minutes.
        expr: max by (job, source) (evenhand_source_stale) > 0
        for: 1h
        labels: {severity: warning}
        annotations:
          summary: "The source {{ $labels.source }} is stale, and holds back the verdicts that rest on it."

      - alert: EvenhandStickyFallbacks
        expr: rate(evenhand_sticky_fallbacks_total[5m]) > 0.01 * sum without (reason) (rate(evenhand_decisions_total[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Over 1% of the decisions of {{ $labels.instance }} went by the hash because the store was slow or away."

      - alert: EvenhandServerErrors
        expr: |
          sum without (status) (rate(evenhand_request_duration_seconds_count{status=~"5.."}[5m]))
            > 0.01 * sum without (status) (rate(evenhand_request_duration_seconds_count[5m]))
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} fails over 1% of requests to {{ $labels.route }}."
