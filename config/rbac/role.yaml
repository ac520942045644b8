---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentrun-manager
rules:
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - list
- apiGroups:
  - ""
  resourceNames:
  - kube-system
  resources:
  - namespaces
  verbs:
  - get
- apiGroups:
  - ""
  resources:
  - pods
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - ""
  resources:
  - services
  verbs:
  - create
  - get
  - list
  - watch
- apiGroups:
  - agentrun.dev
  resources:
  - agentbudgets
  - agentpricelists
  - agenttemplates
  - agenttriggers
  verbs:
  - get
  - list
  - watch
- apiGroups:
  - agentrun.dev
  resources:
  - agentbudgets/status
  - agentmessages/status
  - agentruns/finalizers
  - agentruns/status
  - agenttemplates/finalizers
  - agenttemplates/status
  - agenttriggers/finalizers
  - agenttriggers/status
  verbs:
  - update
- apiGroups:
  - agentrun.dev
  resources:
  - agentmessages
  - agentruns
  verbs:
  - create
  - delete
  - get
  - list
  - patch
  - watch
- apiGroups:
  - authentication.k8s.io
  resources:
  - tokenreviews
  verbs:
  - create
- apiGroups:
  - authorization.k8s.io
  resources:
  - subjectaccessreviews
  verbs:
  - create
- apiGroups:
  - events.k8s.io
  resources:
  - events
  verbs:
  - create
- apiGroups:
  - networking.k8s.io
  resources:
  - networkpolicies
  verbs:
  - create
  - list
  - watch
- apiGroups:
  - networking.k8s.io
  resourceNames:
  - agentrun-no-cloud-metadata
  - agentrun-no-ingress
  resources:
  - networkpolicies
  verbs:
  - delete
  - update
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agentrun-manager
  namespace: agentrun-system
rules:
- apiGroups:
  - ""
  resources:
  - configmaps
  verbs:
  - create
  - get
- apiGroups:
  - ""
  resourceNames:
  - agentrun-gateway-ca
  resources:
  - configmaps
  verbs:
  - update
- apiGroups:
  - ""
  resources:
  - events
  verbs:
  - create
  - patch
- apiGroups:
  - ""
  resources:
  - secrets
  verbs:
  - create
- apiGroups:
  - ""
  resourceNames:
  - agentrun-gateway-ca
  resources:
  - secrets
  verbs:
  - get
- apiGroups:
  - agentrun.dev
  resources:
  - agentsignins
  verbs:
  - create
  - delete
  - deletecollection
  - get
  - list
- apiGroups:
  - coordination.k8s.io
  resources:
  - leases
  verbs:
  - create
- apiGroups:
  - coordination.k8s.io
  resourceNames:
  - agentrun-manager
  resources:
  - leases
  verbs:
  - get
  - update
