# Teaches Argo CD the health of runs, messages and triggers, which it else counts as healthy at once:
#
#   kubectl patch configmap argocd-cm --namespace argocd --patch-file config/argocd/health.yaml
data:
  resource.customizations.health.agentrun.dev_AgentRun: &health |
    local status = obj.status or {}
    if status.observedGeneration ~= obj.metadata.generation then
      return {status = "Progressing", message = "waiting for the operator"}
    end
    local health = "Healthy"
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Stalled" then
        health = "Degraded"
      elseif condition.type == "Reconciling" then
        health = status.phase == "Blocked" and "Suspended" or "Progressing"
      end
    end
    return {status = health, message = status.phase .. (status.message and ": " .. status.message or "")}
  resource.customizations.health.agentrun.dev_AgentMessage: *health
  resource.customizations.health.agentrun.dev_AgentTrigger: |
    local status = obj.status or {}
    for _, condition in ipairs(status.conditions or {}) do
      if condition.type == "Ready" and status.observedGeneration == obj.metadata.generation and condition.reason ~= "Starting" then
        return {status = condition.status == "True" and "Healthy" or "Degraded", message = condition.message}
      end
    end
    return {status = "Progressing", message = "waiting for the operator"}
