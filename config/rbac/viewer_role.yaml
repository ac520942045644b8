apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentrun-viewer
  labels:
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - apiGroups: [agentrun.dev]
    resources: [agentruns, agenttemplates, agentmessages, agenttriggers, agentbudgets]
    verbs: [get, list, watch]
  - apiGroups: [agentrun.dev]
    resources: [agentruns/status, agentmessages/status, agenttriggers/status]
    verbs: [get]
