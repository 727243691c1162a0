# For promtool. Each alert has series that fire it, and look-alikes that must not.
rule_files: [../../deploy/helm/orrery/monitoring/alerts.yaml]
tests:
  - name: one replica that answers is enough
    interval: 1m
    input_series:
      - {series: 'up{job="orrery", namespace="down", pod="a"}', values: 0x10}
      - {series: 'up{job="orrery", namespace="half", pod="a"}', values: 0x10}
      - {series: 'up{job="orrery", namespace="half", pod="b"}', values: 1x10}
    promql_expr_test:
      - {expr: &firing 'count without (alertstate, severity) (ALERTS{alertstate="firing"})', eval_time: 4m, exp_samples: []}
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="OrreryDown", namespace="down"}', value: 1}]}

  - name: no target at all
    interval: 1m
    input_series: [{series: 'up{job="other"}', values: 1x10}]
    promql_expr_test:
      - {expr: *firing, eval_time: 6m, exp_samples: [{labels: '{alertname="OrreryDown", job="orrery"}', value: 1}]}

  - name: retention may be hours old, and other loops may not
    interval: 1m
    input_series:
      - &up {series: 'up{job="orrery"}', values: 1x200}
      - {series: 'orrery_job_last_success_timestamp_seconds{loop="stuck"}', values: 0x30}
      - {series: 'orrery_job_last_success_timestamp_seconds{loop="running"}', values: 0+60x200}
      - {series: 'orrery_job_last_success_timestamp_seconds{loop="retention"}', values: 0x200}
    promql_expr_test:
      - {expr: *firing, eval_time: 15m, exp_samples: [{labels: '{alertname="OrreryLoopStalled", loop="stuck"}', value: 1}]}
      - {expr: *firing, eval_time: 190m, exp_samples: [{labels: '{alertname="OrreryLoopStalled", loop="retention"}', value: 1}]}

  - name: the first unknown action counts, as does a later one
    interval: 1m
    input_series:
      - *up
      - {series: 'orrery_actions_total{state="applied"}', values: 1+1x90}
      - {series: 'orrery_actions_total{state="unknown"}', values: _x10 1x50 2x30}
    promql_expr_test:
      - {expr: *firing, eval_time: 5m, exp_samples: []}
      - {expr: *firing, eval_time: 11m, exp_samples: &unknown [{labels: '{alertname="OrreryActionUnknown"}', value: 1}]}
      - {expr: *firing, eval_time: 50m, exp_samples: []}
      - {expr: *firing, eval_time: 65m, exp_samples: *unknown}

  - name: a breaker that keeps opening, and one that opened once
    interval: 1m
    input_series:
      - *up
      - {series: 'orrery_circuit_breaker_state{system="kafka", cluster="main"}', values: 1 0 1 0 1 0 1 0 1 0 1 0 1}
      - {series: 'orrery_circuit_breaker_state{system="loki", cluster="main"}', values: 1 0x12}
    alert_rule_test:
      - alertname: OrreryTargetUnreachable
        eval_time: 12m
        exp_alerts:
          - exp_labels: {severity: warning, system: kafka, cluster: main}
            exp_annotations: {summary: Orrery cannot reach kafka cluster main. Run orrery doctor.}

  - name: errors must be both many and most
    interval: 1m
    input_series:
      - *up
      - {series: 'orrery_tool_errors_total{agent="broken"}', values: 0+3x30}
      - {series: 'orrery_tool_calls_total{agent="broken"}', values: 0+4x30}
      - {series: 'orrery_tool_errors_total{agent="busy"}', values: 0+3x30}
      - {series: 'orrery_tool_calls_total{agent="busy"}', values: 0+40x30}
      - {series: 'orrery_tool_errors_total{agent="idle"}', values: 0+0.2x30}
      - {series: 'orrery_tool_calls_total{agent="idle"}', values: 0+0.2x30}
      - {series: 'orrery_token_exchanges_total{namespace="broken", status="error"}', values: 0+1x30}
      - {series: 'orrery_token_exchanges_total{namespace="busy", status="error"}', values: 0+1x30}
      - {series: 'orrery_token_exchanges_total{namespace="busy", status="success"}', values: 0+9x30}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="OrreryToolsFailing", agent="broken"}', value: 1}
          - {labels: '{alertname="OrreryTokenExchangeFailing", namespace="broken"}', value: 1}

  - name: counters that rise, and those that rose once or long ago
    interval: 1m
    input_series:
      - *up
      - {series: 'orrery_llm_failover_total{namespace="bad"}', values: 0+1x30}
      - {series: 'orrery_llm_failover_total{namespace="good"}', values: 0x12 1x18}
      - {series: 'orrery_token_budget_refusals_total{namespace="bad"}', values: 0x20 1x10}
      - {series: 'orrery_token_budget_refusals_total{namespace="good"}', values: 7x30}
      - {series: 'orrery_confirmations_expired_total{namespace="bad"}', values: 0+1x30}
      - {series: 'orrery_confirmations_expired_total{namespace="good"}', values: 0x20 2x10}
    promql_expr_test:
      - expr: *firing
        eval_time: 25m
        exp_samples:
          - {labels: '{alertname="OrreryModelFailingOver", namespace="bad"}', value: 1}
          - {labels: '{alertname="OrreryTokenBudgetSpent", namespace="bad"}', value: 1}
          - {labels: '{alertname="OrreryApprovalsExpiring", namespace="bad"}', value: 1}

  - name: replicas that stay behind, and those that catch up
    interval: 1m
    input_series:
      - *up
      - {series: 'orrery_catalog_version{namespace="bad", pod="a"}', values: 2x15}
      - {series: 'orrery_catalog_version{namespace="bad", pod="b"}', values: 1x15}
      - {series: 'orrery_catalog_version{namespace="good", pod="a"}', values: 1x10 2x5}
      - {series: 'orrery_catalog_version{namespace="good", pod="b"}', values: 1x12 2x3}
      - {series: 'orrery_posts_waiting{namespace="bad", pod="a"}', values: 3x15}
      - {series: 'orrery_posts_waiting{namespace="bad", pod="b"}', values: 3x15}
      - {series: 'orrery_posts_waiting{namespace="good", pod="a"}', values: 3x5 0 3x9}
    promql_expr_test:
      - expr: *firing
        eval_time: 12m
        exp_samples:
          - {labels: '{alertname="OrreryCatalogSplit", namespace="bad"}', value: 1}
          - {labels: '{alertname="OrreryPostsWaiting", namespace="bad"}', value: 1}
