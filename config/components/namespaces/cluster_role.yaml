# The part of the ClusterRole agentrun-manager that no RoleBinding can grant.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentrun-manager-cluster
  labels:
    app.kubernetes.io/name: agentrun
rules:
  - apiGroups: [""]
    resources: [namespaces]
    resourceNames: [kube-system]
    verbs: [get]
  - apiGroups: [agentrun.dev]
    resources: [agentpricelists]
    verbs: [get, list, watch]
  - apiGroups: [authentication.k8s.io]
    resources: [tokenreviews]
    verbs: [create]
  - apiGroups: [authorization.k8s.io]
    resources: [subjectaccessreviews]
    verbs: [create]
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: agentrun-manager-cluster
  labels:
    app.kubernetes.io/name: agentrun
roleRef:
  apiGroup: rbac.authorization.k8s.io
  kind: ClusterRole
  name: agentrun-manager-cluster
subjects:
  - kind: ServiceAccount
    name: agentrun-manager
    namespace: agentrun-system
