# hack/check-alerts.sh runs these on the rules of config/monitoring/alerts.yaml.
rule_files: [rules.yaml]
evaluation_interval: 1m
tests:
  - name: a change of leader is no alert, and a lasting lack of one is
    interval: 1m
    input_series:
      - {series: 'agentrun_runs{phase="Pending"}', values: 0 0 stale _ 0 0 0 0 stale}
    alert_rule_test:
      - {alertname: AgentRunNoLeader, eval_time: 3m}
      - {alertname: AgentRunNoLeader, eval_time: 7m}
      - alertname: AgentRunNoLeader
        eval_time: 14m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "No manager leads, so no run starts or wakes."}

  - name: one failure of the store is no alert, and lasting ones are
    interval: 1m
    input_series:
      - {series: 'agentrun_store_errors_total{operation="create"}', values: 0 1x19 2+5x15}
    alert_rule_test:
      - {alertname: AgentRunStoreFailing, eval_time: 12m}
      - alertname: AgentRunStoreFailing
        eval_time: 35m
        exp_alerts:
          - exp_labels: {severity: critical}
            exp_annotations: {summary: "Requests to the store keep failing, and runs pause until it answers."}

  - name: a volume that runs out of files is an alert, and so is a namespace that fills its share
    interval: 1m
    input_series:
      - {series: 'agentrun_store_volume_size{unit="files"}', values: 100x40}
      - {series: 'agentrun_store_volume_free{unit="files"}', values: 50x9 20x9 50x20}
      - {series: agentrun_store_share_used_ratio, values: 0x29 0.7x10}
    alert_rule_test:
      - {alertname: AgentRunStoreFilling, eval_time: 9m}
      - alertname: AgentRunStoreFilling
        eval_time: 18m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The store is filling up, and new runs will be held. kubectl agentrun doctor -n NAMESPACE says what to delete."}
      - {alertname: AgentRunStoreFilling, eval_time: 28m}
      - alertname: AgentRunStoreFilling
        eval_time: 38m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The store is filling up, and new runs will be held. kubectl agentrun doctor -n NAMESPACE says what to delete."}

  - name: a pod's start-up does not count as a slow wake
    interval: 1m
    input_series:
      - {series: 'agentrun_wake_latency_seconds_bucket{worker="running",le="0.5"}', values: 0+10x30 300x30}
      - {series: 'agentrun_wake_latency_seconds_bucket{worker="running",le="5"}', values: 0+10x61}
      - {series: 'agentrun_wake_latency_seconds_bucket{worker="running",le="+Inf"}', values: 0+10x61}
      - {series: 'agentrun_wake_latency_seconds_bucket{worker="new",le="0.5"}', values: 0x61}
      - {series: 'agentrun_wake_latency_seconds_bucket{worker="new",le="5"}', values: 0+10x61}
      - {series: 'agentrun_wake_latency_seconds_bucket{worker="new",le="+Inf"}', values: 0+10x61}
    alert_rule_test:
      - {alertname: AgentRunWakesSlow, eval_time: 30m}
      - alertname: AgentRunWakesSlow
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Running workers take over a second to wake. Look at the API server and the store.}

  - name: one drained node is no alert, and workers that keep crashing are
    interval: 1m
    input_series:
      - {series: agentrun_workers_lost_total, values: 0 0 50x28 50+2x30}
    alert_rule_test:
      - {alertname: AgentRunWorkersLost, eval_time: 17m}
      - alertname: AgentRunWorkersLost
        eval_time: 60m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: Workers keep being lost. The runs' WorkerLost Events say how.}

  - name: a receiver that catches up is no alert, and one that does not is
    interval: 1m
    input_series:
      - {series: 'agentrun_notifications_total{receiver="flaky",outcome="failed"}', values: 0+1x20}
      - {series: 'agentrun_notifications_pending{receiver="flaky"}', values: 0x20}
      - {series: 'agentrun_notifications_total{receiver="down",outcome="failed"}', values: 0+1x20}
      - {series: 'agentrun_notifications_pending{receiver="down"}', values: 3x20}
      - {series: 'agentrun_notifications_total{receiver="down",outcome="expired"}', values: 0x18 1 1}
    alert_rule_test:
      - alertname: AgentRunNotificationsFailing
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, receiver: down}
            exp_annotations: {summary: The receiver down does not take its notifications.}
      - {alertname: AgentRunNotificationsDropped, eval_time: 18m}
      - alertname: AgentRunNotificationsDropped
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning, receiver: down}
            exp_annotations: {summary: Notifications for down were given up.}

  - name: a bad file on any replica is an alert
    interval: 1m
    input_series:
      - {series: 'agentrun_notification_config_valid{pod="a"}', values: 1x20}
      - {series: 'agentrun_notification_config_valid{pod="b"}', values: 1x9 0x10}
    alert_rule_test:
      - {alertname: AgentRunNotificationConfigInvalid, eval_time: 9m}
      - alertname: AgentRunNotificationConfigInvalid
        eval_time: 20m
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations: {summary: "The Secret agentrun-notifications has a fault, which the manager's log names."}

  - name: a budget alerts from 80%
    interval: 1m
    input_series:
      - {series: 'agentrun_budget_used_ratio{run_namespace="web",budget="daily"}', values: 0.79 0.8}
    alert_rule_test:
      - {alertname: AgentRunBudgetNearlySpent, eval_time: 0m}
      - alertname: AgentRunBudgetNearlySpent
        eval_time: 1m
        exp_alerts:
          - exp_labels: {severity: warning, run_namespace: web, budget: daily}
            exp_annotations: {summary: "The AgentBudget web/daily is 80% used. Once it is spent, the namespace's runs pause."}
