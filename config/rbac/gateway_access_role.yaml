# Lets a person reach the gateway. What they may see there is granted per namespace.
# Nobody is bound to it by default:
#   kubectl -n agentrun-system create rolebinding developers --role agentrun-gateway-access --group developers
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: agentrun-gateway-access
  namespace: agentrun-system
rules:
  - apiGroups: [""]
    resources: [configmaps]
    resourceNames: [agentrun-gateway-ca]
    verbs: [get]
  - apiGroups: [""]
    resources: [pods]
    verbs: [list]
  - apiGroups: [""]
    resources: [pods/portforward]
    verbs: [get, create]
  - apiGroups: [agentrun.dev]
    resources: [agentsignins]
    verbs: [create]
