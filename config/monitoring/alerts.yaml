apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  name: agentrun
spec:
  groups:
    - name: agentrun
      rules:
        - alert: AgentRunNoLeader
          expr: absent(agentrun_runs)
          for: 5m
          labels: {severity: critical}
          annotations:
            summary: No manager leads, so no run starts or wakes.
        - alert: AgentRunStoreFailing
          expr: sum(rate(agentrun_store_errors_total[5m])) > 0
          for: 10m
          labels: {severity: critical}
          annotations:
            summary: Requests to the store keep failing, and runs pause until it answers.
        - alert: AgentRunStoreFilling
          expr: min(agentrun_store_volume_free / agentrun_store_volume_size) < 0.25 or max(agentrun_store_share_used_ratio) > 0.6
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The store is filling up, and new runs will be held. kubectl agentrun doctor -n NAMESPACE says what to delete.
        - alert: AgentRunBudgetNearlySpent
          expr: max by (run_namespace, budget) (agentrun_budget_used_ratio) >= 0.8
          labels: {severity: warning}
          annotations:
            summary: The AgentBudget {{ $labels.run_namespace }}/{{ $labels.budget }} is {{ $value | humanizePercentage }} used. Once it is spent, the namespace's runs pause.
        - alert: AgentRunWakesSlow
          expr: histogram_quantile(0.9, sum by (le) (rate(agentrun_wake_latency_seconds_bucket{worker="running"}[10m]))) > 1
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Running workers take over a second to wake. Look at the API server and the store.
        - alert: AgentRunWorkersLost
          expr: sum(increase(agentrun_workers_lost_total[15m])) > 10
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: Workers keep being lost. The runs' WorkerLost Events say how.
        - alert: AgentRunNotificationsFailing
          expr: |
            sum by (receiver) (rate(agentrun_notifications_total{outcome="failed"}[10m])) > 0
            and sum by (receiver) (agentrun_notifications_pending) > 0
          for: 15m
          labels: {severity: warning}
          annotations:
            summary: The receiver {{ $labels.receiver }} does not take its notifications.
        - alert: AgentRunNotificationsDropped
          expr: sum by (receiver) (increase(agentrun_notifications_total{outcome=~"refused|expired"}[1h])) > 0
          labels: {severity: warning}
          annotations:
            summary: Notifications for {{ $labels.receiver }} were given up.
        - alert: AgentRunNotificationConfigInvalid
          expr: min(agentrun_notification_config_valid) == 0
          for: 5m
          labels: {severity: warning}
          annotations:
            summary: The Secret agentrun-notifications has a fault, which the manager's log names.
