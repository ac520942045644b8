# A run each night, which is deleted a week after it is done. It needs the model's Secret that
# `kubectl agentrun init` makes, and the Secret "git". The last command says when the next run is.
#
#   kubectl apply -f examples/nightly.yaml
#   kubectl wait --for condition=Ready agenttrigger/nightly
#   kubectl get agenttrigger nightly
apiVersion: agentrun.dev/v1
kind: AgentTemplate
metadata:
  name: nightly
spec:
  model:
    provider: Anthropic
    name: claude-sonnet-4-6
    apiKeySecretRef: {name: agentrun-model, key: apiKey}
    # baseURL: https://llm-proxy.example.com
  workspace:
    repositories: [{url: "https://git.example.com/team/app.git", secretName: git}]
---
apiVersion: agentrun.dev/v1
kind: AgentTrigger
metadata:
  name: nightly
spec:
  templateName: nightly
  prompt: Review the last day's commits in app/. Finish with a list of likely bugs.
  schedule: {cron: '0 2 * * *', timeZone: Europe/Berlin, concurrencyPolicy: Forbid}
