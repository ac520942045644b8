apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - namespace.yaml
  - priority_class.yaml
  - store.yaml
  - deployment.yaml
  - gateway.yaml
  - network_policy.yaml
