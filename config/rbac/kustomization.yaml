apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - role.yaml # generated from the +kubebuilder:rbac markers
  - service_account.yaml
  - role_binding.yaml
  - viewer_role.yaml
  - editor_role.yaml
  - restorer_role.yaml
  - gateway_access_role.yaml
