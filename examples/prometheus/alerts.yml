# Alert rules for Turnkeeper. Add this file to rule_files, and scrape /metrics
# under the job name turnkeeper.
groups:
  - name: turnkeeper-users
    rules:
      # Every instance counts all turns, so these two take the maximum.
      - alert: TurnkeeperUsersLetDown
        expr: max by (job, fault) (turnkeeper_recent_faulty_turns) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} of the last hour's turns have the fault {{ $labels.fault }}."
          description: "List them with: turnkeeper turns --fault {{ $labels.fault }} --since 1h"

      - alert: TurnkeeperTurnsStuck
        expr: max by (job) (turnkeeper_stuck_turns) > 0
        for: 2m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} open turns are stuck."
          description: "List them with: turnkeeper turns --attention --open"

      - alert: TurnkeeperUnanswered
        expr: sum by (job) (increase(turnkeeper_turns_closed_total{outcome=~"unanswered|unknown"}[10m])) > 0
        labels: {severity: critical}
        annotations:
          summary: Turns are closing with no answer known to have arrived.
          description: "List them with: turnkeeper turns --attention --open=false"

      - alert: TurnkeeperManyApologies
        expr: |
          sum by (job) (increase(turnkeeper_turns_closed_total{outcome="notified"}[15m])) >= 3
          and
          sum by (job) (rate(turnkeeper_turns_closed_total{outcome="notified"}[15m]))
            > 0.1 * sum by (job) (rate(turnkeeper_turns_closed_total{outcome=~"notified|delivered"}[15m]))
        labels: {severity: warning}
        annotations:
          summary: More than one user in ten gets a notice instead of an answer.
          description: "List them with: turnkeeper turns --outcome notified --since 15m"

  - name: turnkeeper-service
    rules:
      - alert: TurnkeeperDown
        expr: up{job="turnkeeper"} == 0 or absent(up{job="turnkeeper"})
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Turnkeeper cannot be scraped.
          description: While it is down, bots send their replies unjudged and no timer runs.

      - alert: TurnkeeperPartitionsUnowned
        expr: sum by (job) (turnkeeper_partitions_owned) < max by (job) (turnkeeper_partitions)
        for: 1m
        labels: {severity: critical}
        annotations:
          summary: Some partitions have no owner.
          description: Their sessions get the error unavailable. Check NATS and the instances' logs.

      - alert: TurnkeeperRefusing
        expr: sum by (job, code) (increase(turnkeeper_refusals_total{code=~"overloaded|unavailable|damaged|internal"}[5m])) > 0
        labels: {severity: warning}
        annotations:
          summary: "Requests are refused as {{ $labels.code }}."
          description: The service's log has the cause. For damaged, run turnkeeper verify.

      - alert: TurnkeeperSlowCommits
        expr: histogram_quantile(0.99, sum by (job, instance, le) (rate(turnkeeper_commit_seconds_bucket[5m]))) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Commits take over half a second.
          description: A client that waits a second sends unjudged. Check the disk.

      - alert: TurnkeeperWebhookFailing
        expr: |
          sum by (job) (increase(turnkeeper_webhook_posts_total{result="dropped"}[15m])) > 0
          or
          (
            sum by (job) (increase(turnkeeper_webhook_posts_total{result="failed"}[15m])) > 10
            unless sum by (job) (increase(turnkeeper_webhook_posts_total{result="delivered"}[15m])) > 0
          )
        labels: {severity: warning}
        annotations:
          summary: Alerts do not reach the webhook.
          description: The service's log has the receiver's status.
