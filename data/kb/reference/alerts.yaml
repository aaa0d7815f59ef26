# Each alert links to the runbook that says what to do.
groups:
  - name: stations
    rules:
      - alert: StationSilent
        expr: time() - station_last_heartbeat_seconds > 900
        labels: {team: field-operations, severity: ticket}
        annotations: {runbook: runbooks/station-offline.md}
      - alert: DoorFailuresHigh
        expr: sum(rate(door_open_failures_total[30m])) / sum(rate(door_open_attempts_total[30m])) > 0.005
        for: 10m
        labels: {team: devices, severity: page}
        annotations: {runbook: runbooks/stuck-door.md}
  - name: platform
    rules:
      - alert: OutboxLagHigh
        expr: outbox_oldest_unsent_age_seconds > 300
        for: 2m
        labels: {team: platform, severity: page}
        annotations: {runbook: runbooks/webhook-backlog.md}
      - alert: ReplicaBehind
        expr: pg_replication_lag_seconds{region="dub"} > 5
        for: 5m
        labels: {team: platform, severity: page}
        annotations: {runbook: runbooks/database-failover.md}
      - alert: DeliveryReceiptsLow
        expr: sum by (country) (rate(sms_confirmed_total[5m])) / sum by (country) (rate(sms_sent_total[5m])) < 0.85
        for: 10m
        labels: {team: platform, severity: page}
        annotations: {runbook: runbooks/messages-not-arriving.md}
