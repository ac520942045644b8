# Only workers and triggers' listeners may connect to the gateway. People come by port-forward, which no policy sees.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: agentrun-manager
  namespace: agentrun-system
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: agentrun
      app.kubernetes.io/component: manager
  policyTypes: [Ingress]
  ingress:
    - from:
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: agentrun.dev/run, operator: Exists}
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: agentrun.dev/listener, operator: Exists}
      ports:
        - port: 8443
    - ports:
        - port: 8080 # metrics
        - port: 8081 # health
