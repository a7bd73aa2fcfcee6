# Every node reports the same figures for the cluster, so these rules drop the instance: one fault is one alert.
groups:
  - name: orbit
    rules:
      - alert: OrbitBacklogOld
        expr: max without (instance) (orbit_queue_backlog_age_seconds unless orbit_queue_paused == 1) > 300
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "The next task of {{ $labels.app }}/{{ $labels.queue }} has been due for {{ $value | humanizeDuration }}. Add workers, or raise the queue's limits."

      - alert: OrbitNoWorkers
        expr: |
          max without (instance) (orbit_queue_workers) == 0
          and max without (instance) (orbit_queue_backlog_age_seconds unless orbit_queue_paused == 1) > 0
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }}/{{ $labels.queue }} has tasks due and no worker. Check that the workers run, and that their token works."

      - alert: OrbitReviewWaiting
        expr: max without (instance, state) (orbit_tasks{state="needs_review"}) > 0
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}/{{ $labels.queue }} has {{ $value }} in review, holding their keys. Find out what happened, and resolve them."

      - alert: OrbitSubscriptionLagging
        expr: max without (instance) (orbit_subscription_lag_seconds unless orbit_subscription_paused == 1) > 600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }}/{{ $labels.queue }}/{{ $labels.subscription }} is {{ $value | humanizeDuration }} behind. Check its consumers."

      - alert: OrbitDeadDeliveries
        expr: max without (instance) (orbit_subscription_dead) > 0
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.app }}/{{ $labels.queue }}/{{ $labels.subscription }} has {{ $value }} dead. Mend the consumer, and redeliver or skip them."

      # A full max_running refuses nothing. It makes tasks wait, which OrbitBacklogOld reports.
      - alert: OrbitQuotaNearlyUsed
        expr: max without (instance) (orbit_quota_used{quota!="max_running"} / orbit_quota_limit) > 0.9
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.app }} uses {{ $value | humanizePercentage }} of its {{ $labels.quota }}. At the limit, submits are refused."

      - alert: OrbitDatabaseErrors
        expr: increase(orbit_database_errors_total[10m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "The database has failed calls of {{ $labels.instance }}. Read the node's log, and run orbit doctor."

      - alert: OrbitOverloaded
        expr: increase(orbit_overload_refusals_total[5m]) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} keeps refusing calls at its limit of {{ $labels.limit }}. Raise it, or add a node."

      # A node without its database fails the scrape too.
      - alert: OrbitNodeDown
        expr: up{job=~"orbit|orbit-seal"} == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} cannot be scraped: it is down, has lost its database, or refuses the token."

      - alert: OrbitSealCertificateExpiring
        expr: min without (instance) (orbit_seal_certificate_expiry_timestamp_seconds{identity!="demo"}) - time() < 30 * 86400
        labels: {severity: warning}
        annotations:
          summary: "The certificate of {{ $labels.app }}/{{ $labels.identity }} has under 30 days left. Renew it with orbit-seal identities put."
