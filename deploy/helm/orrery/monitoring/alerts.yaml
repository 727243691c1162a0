# The scrape job must be named orrery. Outside Kubernetes there is no namespace label, and nothing needs one.
groups:
  - name: orrery
    rules:
      - alert: OrreryDown
        expr: max by (namespace) (up{job="orrery"}) == 0 or absent(up{job="orrery"})
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: No replica of Orrery answers. Read its log.

      - alert: OrreryLoopStalled
        expr: |
          time() - orrery_job_last_success_timestamp_seconds{loop!="retention"} > 300
          or time() - orrery_job_last_success_timestamp_seconds{loop="retention"} > 3 * 3600
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Orrery's {{ $labels.loop }} loop keeps failing. Check the store, and read the log.

      # A counter appears with its first event, which increase() does not see.
      - alert: OrreryActionUnknown
        expr: |
          sum by (namespace) (
            increase(orrery_actions_total{state="unknown"}[30m]) > 0
            or (orrery_actions_total{state="unknown"} > 0 unless orrery_actions_total offset 30m)
          )
        labels: {severity: critical}
        annotations:
          summary: A change may or may not have been applied. Find it under Actions, and look at its target.

      - alert: OrreryTargetUnreachable
        expr: max by (namespace, system, cluster) (max_over_time(orrery_circuit_breaker_state[2m])) == 1
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Orrery cannot reach {{ $labels.system }} cluster {{ $labels.cluster }}. Run orrery doctor.

      - alert: OrreryToolsFailing
        expr: |
          (sum by (namespace, agent) (increase(orrery_tool_errors_total[15m])) >= 10)
          / sum by (namespace, agent) (increase(orrery_tool_calls_total[15m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Most calls of the {{ $labels.agent }} tools fail. The record has the errors.

      - alert: OrreryModelFailingOver
        expr: sum by (namespace) (increase(orrery_llm_failover_total[15m])) >= 3
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Orrery keeps falling back to another model. Run orrery doctor.

      - alert: OrreryTokenBudgetSpent
        expr: sum by (namespace) (increase(orrery_token_budget_refusals_total[30m])) > 0
        labels: {severity: warning}
        annotations:
          summary: A daily token budget is spent, so questions are refused. Commands still work.

      - alert: OrreryTokenExchangeFailing
        expr: |
          (sum by (namespace) (increase(orrery_token_exchanges_total{status="error"}[15m])) >= 3)
          / sum by (namespace) (increase(orrery_token_exchanges_total[15m])) > 0.5
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Most token exchanges fail, so calls in a person's name are refused. Check the identity provider.

      - alert: OrreryApprovalsExpiring
        expr: sum by (namespace) (increase(orrery_confirmations_expired_total[1h])) >= 5
        labels: {severity: info}
        annotations:
          summary: Actions expire with no decision. Check that their cards reach someone who may approve.

      - alert: OrreryCatalogSplit
        expr: max by (namespace) (orrery_catalog_version) != min by (namespace) (orrery_catalog_version)
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: Replicas serve different catalogs. Read the log of the one that is behind.

      - alert: OrreryPostsWaiting
        expr: max by (namespace) (orrery_posts_waiting) > 0
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: Orrery cannot deliver its chat messages. Check the chat's credentials and channels.
