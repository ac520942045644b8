# The agent works freely, but each push waits for a person, who sees its commits. It needs a default
# model and the Secret "git".
#
#   kubectl apply -f examples/approval.yaml
#   kubectl wait agentrun/release --for jsonpath='{.status.phase}'=Blocked --timeout 10m
#   kubectl get agentrun release -o jsonpath='{.status.blockedAction.text}'
#   kubectl agentrun approve release --yes
apiVersion: agentrun.dev/v1
kind: AgentRun
metadata:
  name: release
spec:
  prompt: Write 1.0.0 to app/VERSION. Then commit that, and push it as the tag v1.0.0.
  approvals: {require: [push]}
  workspace:
    repositories: [{url: "https://git.example.com/team/app.git", secretName: git, push: ["refs/tags/v*"]}]
