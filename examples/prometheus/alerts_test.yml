# For `promtool test rules`. Each alert is quiet at 15 minutes, and fires at 25.
rule_files: [alerts.yml]
tests:
  - interval: 1m
    input_series:
      - series: 'turnkeeper_recent_faulty_turns{job="turnkeeper", instance="a", fault="missing_reply"}'
        values: 0x19 2x10
      - series: 'turnkeeper_recent_faulty_turns{job="turnkeeper", instance="b", fault="missing_reply"}'
        values: 0x19 2x10
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperUsersLetDown"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperUsersLetDown"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperUsersLetDown", alertstate="firing", job="turnkeeper", fault="missing_reply", severity="warning"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_stuck_turns{job="turnkeeper"}'
        values: 0x18 1x11
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperTurnsStuck"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperTurnsStuck"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperTurnsStuck", alertstate="firing", job="turnkeeper", severity="warning"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_turns_closed_total{job="turnkeeper", outcome="unanswered"}'
        values: 0x19 1x10
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperUnanswered"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperUnanswered"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperUnanswered", alertstate="firing", job="turnkeeper", severity="critical"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_turns_closed_total{job="turnkeeper", outcome="notified"}'
        values: 0+1x19 40+20x10
      - series: 'turnkeeper_turns_closed_total{job="turnkeeper", outcome="delivered"}'
        values: 0+20x30
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperManyApologies"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperManyApologies"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperManyApologies", alertstate="firing", job="turnkeeper", severity="warning"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'up{job="turnkeeper"}'
        values: 1x19 0x10
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperDown"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperDown"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperDown", alertstate="firing", job="turnkeeper", severity="critical"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_partitions{job="turnkeeper", instance="a"}'
        values: 4x30
      - series: 'turnkeeper_partitions_owned{job="turnkeeper", instance="a"}'
        values: 2x30
      - series: 'turnkeeper_partitions_owned{job="turnkeeper", instance="b"}'
        values: 2x19 0x10
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperPartitionsUnowned"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperPartitionsUnowned"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperPartitionsUnowned", alertstate="firing", job="turnkeeper", severity="critical"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_refusals_total{job="turnkeeper", code="overloaded"}'
        values: 0x21 1x8
      - series: 'turnkeeper_refusals_total{job="turnkeeper", code="not_found"}'
        values: 0+5x30
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperRefusing"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperRefusing"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperRefusing", alertstate="firing", job="turnkeeper", code="overloaded", severity="warning"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_commit_seconds_bucket{job="turnkeeper", le="0.1"}'
        values: 0+10x17 170x12
      - series: 'turnkeeper_commit_seconds_bucket{job="turnkeeper", le="2"}'
        values: 0+10x30
      - series: 'turnkeeper_commit_seconds_bucket{job="turnkeeper", le="+Inf"}'
        values: 0+10x30
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperSlowCommits"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperSlowCommits"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperSlowCommits", alertstate="firing", job="turnkeeper", severity="warning"}'
            value: 1

  - interval: 1m
    input_series:
      - series: 'turnkeeper_webhook_posts_total{job="turnkeeper", result="failed"}'
        values: 0+2x30
      - series: 'turnkeeper_webhook_posts_total{job="turnkeeper", result="delivered"}'
        values: 0+1x8 8x21
    promql_expr_test:
      - expr: 'ALERTS{alertname="TurnkeeperWebhookFailing"}'
        eval_time: 15m
      - expr: 'ALERTS{alertname="TurnkeeperWebhookFailing"}'
        eval_time: 25m
        exp_samples:
          - labels: 'ALERTS{alertname="TurnkeeperWebhookFailing", alertstate="firing", job="turnkeeper", severity="warning"}'
            value: 1
