apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: agentruns.agentrun.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # spec.parent and spec.handoff cannot change later.
      - apiGroups: [agentrun.dev]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [agentruns]
  matchConditions:
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:agentrun-system:agentrun-manager'
    - name: not-a-restore
      expression: >-
        !has(object.metadata.annotations) || !('agentrun.dev/id' in object.metadata.annotations) ||
        !object.metadata.annotations['agentrun.dev/id'].startsWith(object.metadata.name + '/') ||
        !authorizer.group('agentrun.dev').resource('backups').check('restore').allowed()
  validations:
    - expression: >-
        !has(object.spec.parent) ||
        authorizer.group('agentrun.dev').resource('agentruns').namespace(request.namespace).name(object.spec.parent).check('update').allowed()
      reason: Forbidden
      messageExpression: "'spec.parent: this takes the right to update the AgentRun ' + object.spec.parent"
    - expression: >-
        !has(object.spec.handoff) || !has(object.spec.handoff.fromRun) || ['transcript', 'snapshot'].all(part,
        authorizer.group('agentrun.dev').resource('agentruns').subresource(part).namespace(request.namespace).name(object.spec.handoff.fromRun).check('get').allowed())
      reason: Forbidden
      messageExpression: "'spec.handoff.fromRun: this takes the right to get agentruns/transcript and agentruns/snapshot of ' + object.spec.handoff.fromRun"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: agentruns.agentrun.dev
spec:
  policyName: agentruns.agentrun.dev
  validationActions: [Deny]
---
# A run whose annotation names an earlier one gets that one's transcript and files.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: restores.agentrun.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [agentrun.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [agentruns]
  matchConditions:
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:agentrun-system:agentrun-manager'
  variables:
    - name: id
      expression: object.metadata.?annotations[?'agentrun.dev/id'].orValue('')
    - name: oldID
      expression: "oldObject == null ? '' : oldObject.metadata.?annotations[?'agentrun.dev/id'].orValue('')"
    # One expression may make at most two checks.
    - name: mayRestore
      expression: authorizer.group('agentrun.dev').resource('backups').check('restore').allowed()
    - name: mayRead
      expression: >-
        ['transcript', 'snapshot'].all(part,
        authorizer.group('agentrun.dev').resource('agentruns').subresource(part).namespace(request.namespace).name(object.metadata.name).check('get').allowed())
  validations:
    # The operator ignores an annotation that begins with another name.
    - expression: >-
        variables.id == variables.oldID || !variables.id.startsWith(object.metadata.name + '/') ||
        variables.mayRestore || variables.mayRead
      reason: Forbidden
      message: >-
        the annotation agentrun.dev/id restores an earlier run, which takes the role agentrun-restorer, or the right to get
        agentruns/transcript and agentruns/snapshot of this name. To start a new run, leave the annotation out
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: restores.agentrun.dev
spec:
  policyName: restores.agentrun.dev
  validationActions: [Deny]
