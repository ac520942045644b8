# Label an issue "agent" on your Gitea, and one run takes it through CI and review to the merge. It needs a default
# model, and the Secret "git" with a token of an account that may push. Set the url to one that pods can reach.
#
#   kubectl apply -f examples/issue-to-merge.yaml
#   kubectl wait --for condition=Ready agenttrigger/app --timeout 2m
#   kubectl get agentruns -l agentrun.dev/trigger=app
apiVersion: agentrun.dev/v1
kind: AgentTrigger
metadata:
  name: app
spec:
  prompt: Add a test for each fix.
  forge:
    type: Gitea
    url: http://gitea.example.com:3000/team/app
    secretName: git
    label: agent
    mention: '@app-bot'
    pollSeconds: 5
