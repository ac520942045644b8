apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  # Without them, approvals could be forged until the operator is back, and it would deliver those.
  - pairs:
      agentrun.dev/keep-on-undeploy: "true"
resources:
  - messages.yaml
  - runs.yaml
  - users.yaml
  - sign_ins.yaml
