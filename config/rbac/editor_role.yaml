apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentrun-editor
  labels:
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
    rbac.authorization.k8s.io/aggregate-to-admin: "true"
rules:
  - apiGroups: [agentrun.dev]
    resources: [agentruns, agenttemplates, agentmessages, agenttriggers]
    verbs: [get, list, watch, create, update, patch, delete, deletecollection]
  - apiGroups: [agentrun.dev]
    resources: [agentruns]
    verbs: [approve]
  # The gateway serves these. They hold the agent's work, so the viewer role has neither.
  - apiGroups: [agentrun.dev]
    resources: [agentruns/transcript]
    verbs: [get]
  - apiGroups: [agentrun.dev]
    resources: [agentruns/snapshot]
    verbs: [get, create]
  # Status is the manager's record of what happened, so nobody else writes it.
  - apiGroups: [agentrun.dev]
    resources: [agentruns/status, agentmessages/status, agenttriggers/status]
    verbs: [get]
  # As with a ResourceQuota, a budget binds those who edit, so they only read it.
  - apiGroups: [agentrun.dev]
    resources: [agentbudgets]
    verbs: [get, list, watch]
