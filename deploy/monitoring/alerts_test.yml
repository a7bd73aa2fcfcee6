# Run with: promtool test rules alerts_test.yml
# Each case has series that must raise its alert, and series that must not.
rule_files: [alerts.yml]
evaluation_interval: 1m

tests:
  - name: an old backlog alerts once for all nodes, unless it is paused or passes
    interval: 1m
    input_series:
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="slow", instance="1"}', values: 0+60x20}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="slow", instance="2"}', values: 0+60x20}
      - {series: 'orbit_queue_paused{app="a", queue="slow", instance="1"}', values: 0x20}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="paused", instance="1"}', values: 0+60x20}
      - {series: 'orbit_queue_paused{app="a", queue="paused", instance="1"}', values: 1x20}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="burst", instance="1"}', values: 0+60x8 0x12}
    alert_rule_test:
      - {alertname: OrbitBacklogOld, eval_time: 10m}
      - alertname: OrbitBacklogOld
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, queue: slow}
            exp_annotations: {summary: "The next task of a/slow has been due for 12m 0s. Add workers, or raise the queue's limits."}

  - name: no worker matters only where tasks are due
    interval: 1m
    input_series:
      - {series: 'orbit_queue_workers{app="a", queue="deserted", instance="1"}', values: 0x10}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="deserted", instance="1"}', values: 5+60x10}
      - {series: 'orbit_queue_workers{app="a", queue="idle", instance="1"}', values: 0x10}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="idle", instance="1"}', values: 0x10}
      - {series: 'orbit_queue_workers{app="a", queue="busy", instance="1"}', values: 2x10}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="busy", instance="1"}', values: 5x10}
      - {series: 'orbit_queue_workers{app="a", queue="paused", instance="1"}', values: 0x10}
      - {series: 'orbit_queue_backlog_age_seconds{app="a", queue="paused", instance="1"}', values: 5+60x10}
      - {series: 'orbit_queue_paused{app="a", queue="paused", instance="1"}', values: 1x10}
    alert_rule_test:
      - {alertname: OrbitNoWorkers, eval_time: 4m}
      - alertname: OrbitNoWorkers
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: critical, app: a, queue: deserted}
            exp_annotations: {summary: "a/deserted has tasks due and no worker. Check that the workers run, and that their token works."}

  - name: a review that a verifier resolves soon raises nothing
    interval: 1m
    input_series:
      - {series: 'orbit_tasks{app="a", queue="pay", state="needs_review", instance="1"}', values: 3x20}
      - {series: 'orbit_tasks{app="a", queue="verified", state="needs_review", instance="1"}', values: 1x5 0x15}
      - {series: 'orbit_tasks{app="a", queue="verified", state="pending", instance="1"}', values: 9x20}
    alert_rule_test:
      - {alertname: OrbitReviewWaiting, eval_time: 14m}
      - alertname: OrbitReviewWaiting
        eval_time: 16m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, queue: pay}
            exp_annotations: {summary: "a/pay has 3 in review, holding their keys. Find out what happened, and resolve them."}

  - name: subscriptions lag unless paused, and a dead delivery alerts at once
    interval: 1m
    input_series:
      - {series: 'orbit_subscription_lag_seconds{app="a", queue="q", subscription="ledger", instance="1"}', values: 0+60x20}
      - {series: 'orbit_subscription_lag_seconds{app="a", queue="q", subscription="prompt", instance="1"}', values: 2x20}
      - {series: 'orbit_subscription_lag_seconds{app="a", queue="q", subscription="paused", instance="1"}', values: 0+60x20}
      - {series: 'orbit_subscription_paused{app="a", queue="q", subscription="paused", instance="1"}', values: 1x20}
      - {series: 'orbit_subscription_dead{app="a", queue="q", subscription="ledger", instance="1"}', values: 0 0 2x18}
    alert_rule_test:
      - {alertname: OrbitSubscriptionLagging, eval_time: 15m}
      - alertname: OrbitSubscriptionLagging
        eval_time: 17m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, queue: q, subscription: ledger}
            exp_annotations: {summary: "a/q/ledger is 17m 0s behind. Check its consumers."}
      - {alertname: OrbitDeadDeliveries, eval_time: 1m}
      - alertname: OrbitDeadDeliveries
        eval_time: 2m
        exp_alerts:
          - exp_labels: {severity: critical, app: a, queue: q, subscription: ledger}
            exp_annotations: {summary: "a/q/ledger has 2 dead. Mend the consumer, and redeliver or skip them."}

  - name: a quota alerts before it refuses
    interval: 1m
    input_series:
      - {series: 'orbit_quota_limit{app="a", quota="max_bytes", instance="1"}', values: 1000x10}
      - {series: 'orbit_quota_used{app="a", quota="max_bytes", instance="1"}', values: 950x10}
      - {series: 'orbit_quota_limit{app="a", quota="max_unfinished", instance="1"}', values: 100x10}
      - {series: 'orbit_quota_used{app="a", quota="max_unfinished", instance="1"}', values: 80x10}
      - {series: 'orbit_quota_limit{app="a", quota="max_running", instance="1"}', values: 8x10}
      - {series: 'orbit_quota_used{app="a", quota="max_running", instance="1"}', values: 8x10}
    alert_rule_test:
      - alertname: OrbitQuotaNearlyUsed
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, quota: max_bytes}
            exp_annotations: {summary: "a uses 95% of its max_bytes. At the limit, submits are refused."}

  - name: an outage shows as a failed scrape, then as errors, and then passes
    interval: 1m
    input_series:
      - {series: 'up{job="orbit", instance="1"}', values: 1 1 0 0 0 0 1x20}
      - {series: 'up{job="other", instance="9"}', values: 0x25}
      - {series: 'orbit_database_errors_total{instance="1"}', values: 0 0 stale _ _ _ 40x20}
      - {series: 'orbit_database_errors_total{instance="restarted"}', values: 7 7 7 0x22}
    alert_rule_test:
      - {alertname: OrbitNodeDown, eval_time: 3m}
      - alertname: OrbitNodeDown
        eval_time: 5m
        exp_alerts:
          - exp_labels: {severity: critical, job: orbit, instance: "1"}
            exp_annotations: {summary: "1 cannot be scraped: it is down, has lost its database, or refuses the token."}
      - alertname: OrbitDatabaseErrors
        eval_time: 7m
        exp_alerts:
          - exp_labels: {severity: warning, instance: "1"}
            exp_annotations: {summary: "The database has failed calls of 1. Read the node's log, and run orbit doctor."}
      - {alertname: OrbitDatabaseErrors, eval_time: 20m}

  - name: one burst of refusals is not an overload
    interval: 1m
    input_series:
      - {series: 'orbit_overload_refusals_total{limit="memory", instance="1"}', values: 0+5x20}
      - {series: 'orbit_overload_refusals_total{limit="connections", instance="1"}', values: 0 0 500x18}
    alert_rule_test:
      - alertname: OrbitOverloaded
        eval_time: 13m
        exp_alerts:
          - exp_labels: {severity: warning, limit: memory, instance: "1"}
            exp_annotations: {summary: "1 keeps refusing calls at its limit of memory. Raise it, or add a node."}

  # Time starts at 0 here, and 2,592,000 s are 30 days.
  - name: a certificate alerts from 30 days before its end until it is renewed
    interval: 1m
    input_series:
      - {series: 'orbit_seal_certificate_expiry_timestamp_seconds{app="a", identity="acme", instance="1"}', values: 2592300x10 40000000x10}
      - {series: 'orbit_seal_certificate_expiry_timestamp_seconds{app="a", identity="acme", instance="2"}', values: 2592300x10 40000000x10}
      - {series: 'orbit_seal_certificate_expiry_timestamp_seconds{app="a", identity="demo", instance="1"}', values: 100x20}
    alert_rule_test:
      - {alertname: OrbitSealCertificateExpiring, eval_time: 4m}
      - alertname: OrbitSealCertificateExpiring
        eval_time: 6m
        exp_alerts:
          - exp_labels: {severity: warning, app: a, identity: acme}
            exp_annotations: {summary: "The certificate of a/acme has under 30 days left. Renew it with orbit-seal identities put."}
      - {alertname: OrbitSealCertificateExpiring, eval_time: 15m}
