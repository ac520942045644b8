# Records who created a run or a message with plain kubectl. It needs MutatingAdmissionPolicy, so
# `make deploy` and the chart add it only where the cluster serves that, in the version that it serves.
apiVersion: kustomize.config.k8s.io/v1alpha1
kind: Component
resources:
  - policy.yaml
