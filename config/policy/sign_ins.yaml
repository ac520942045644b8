# The gateway believes an AgentSignIn because of this policy, and admits nobody while it is not enforced.
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata:
  name: agentsignins.agentrun.dev
spec:
  failurePolicy: Fail
  matchConstraints:
    resourceRules:
      # The spec cannot change later.
      - apiGroups: [agentrun.dev]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [agentsignins]
  validations:
    # Nothing may be left out either: an authorizer can deny by a group, or narrow rights by an extra.
    - expression: >-
        object.spec.username == request.userInfo.username &&
        object.spec.?uid.orValue('') == request.userInfo.?uid.orValue('') &&
        sets.equivalent(object.spec.?groups.orValue([]), request.userInfo.?groups.orValue([])) &&
        object.spec.?extra.orValue({}) == request.userInfo.?extra.orValue({})
      reason: Forbidden
      message: "spec: you can sign in only as yourself"
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata:
  name: agentsignins.agentrun.dev
spec:
  policyName: agentsignins.agentrun.dev
  validationActions: [Deny]
