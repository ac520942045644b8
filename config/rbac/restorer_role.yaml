# Lets a backup tool create runs and messages as they were, whoever made them first.
# It counts only in a ClusterRoleBinding, and nobody is bound to it by default:
#   kubectl create clusterrolebinding agentrun-restorers --clusterrole agentrun-restorer --serviceaccount velero:velero
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: agentrun-restorer
rules:
  # There is no such resource. The admission policies ask for this right.
  - apiGroups: [agentrun.dev]
    resources: [backups]
    verbs: [restore]
  - apiGroups: [agentrun.dev]
    resources: [agentruns, agentmessages]
    verbs: [get, list, create]
