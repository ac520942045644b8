apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: agentmessages.agentrun.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # The spec cannot change later.
      - apiGroups: [agentrun.dev]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [agentmessages]
  # Every wake passes here, and most messages have neither.
  matchConditions:
    - name: from-or-approval
      expression: has(object.spec.from) || has(object.spec.approval)
    - name: not-a-restore
      expression: >-
        !has(object.metadata.annotations) || !('agentrun.dev/id' in object.metadata.annotations) ||
        !object.metadata.annotations['agentrun.dev/id'].startsWith(object.metadata.name + '/') ||
        !authorizer.group('agentrun.dev').resource('backups').check('restore').allowed()
  validations:
    - expression: >-
        !has(object.spec.from) ||
        request.userInfo.username == 'system:serviceaccount:agentrun-system:agentrun-manager'
      reason: Forbidden
      message: "spec.from: only the operator may name an agent as the sender"
    - expression: >-
        !has(object.spec.approval) ||
        authorizer.group('agentrun.dev').resource('agentruns').namespace(request.namespace).name(object.spec.run).check('approve').allowed()
      reason: Forbidden
      messageExpression: "'spec.approval: this takes the verb approve on the AgentRun ' + object.spec.run"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: agentmessages.agentrun.dev
spec:
  policyName: agentmessages.agentrun.dev
  validationActions: [Deny]
