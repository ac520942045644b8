apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
labels:
  # Deleting a CRD deletes every object of its kind.
  - pairs:
      agentrun.dev/keep-on-undeploy: "true"
resources:
  - agentrun.dev_agentbudgets.yaml
  - agentrun.dev_agentmessages.yaml
  - agentrun.dev_agentpricelists.yaml
  - agentrun.dev_agentruns.yaml
  - agentrun.dev_agentsignins.yaml
  - agentrun.dev_agenttemplates.yaml
  - agentrun.dev_agenttriggers.yaml
