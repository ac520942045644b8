apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: users.agentrun.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      - apiGroups: [agentrun.dev]
        apiVersions: ["*"]
        operations: [CREATE, UPDATE]
        resources: [agentruns, agentmessages]
  matchConditions:
    # It names a tree's user on the children, and a forge's on what a trigger creates.
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:agentrun-system:agentrun-manager'
    # `kubectl replace` drops the annotation. The operator then puts it back from status.user.
    - name: names-a-user
      expression: has(object.metadata.annotations) && 'agentrun.dev/user' in object.metadata.annotations
  variables:
    - name: user
      expression: object.metadata.annotations['agentrun.dev/user']
  validations:
    - expression: >-
        request.operation != 'CREATE' || variables.user == request.userInfo.username ||
        'agentrun.dev/id' in object.metadata.annotations && authorizer.group('agentrun.dev').resource('backups').check('restore').allowed()
      reason: Forbidden
      messageExpression: "'the annotation agentrun.dev/user must be your own name, ' + request.userInfo.username + ', or be left out'"
    - expression: >-
        request.operation != 'UPDATE' ||
        oldObject.metadata.?annotations[?'agentrun.dev/user'].orValue(oldObject.?status.?user.orValue('')) == variables.user
      reason: Forbidden
      message: the annotation agentrun.dev/user names who created this, and cannot be added or changed later
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: users.agentrun.dev
spec:
  policyName: users.agentrun.dev
  validationActions: [Deny]
