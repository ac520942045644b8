apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicy
metadata:
  name: users.agentrun.dev
  labels:
    app.kubernetes.io/name: agentrun
spec:
  # Without it the user is only unknown.
  failurePolicy: Ignore
  reinvocationPolicy: Never
  matchConstraints:
    resourceRules:
      - apiGroups: [agentrun.dev]
        apiVersions: ["*"]
        operations: [CREATE]
        resources: [agentruns, agentmessages]
  matchConditions:
    - name: not-the-operator
      expression: request.userInfo.username != 'system:serviceaccount:agentrun-system:agentrun-manager'
    # What comes back from a backup has an id, and was not created by whoever restores it.
    - name: new-and-without-a-user
      expression: >-
        !has(object.metadata.annotations) || !['agentrun.dev/user', 'agentrun.dev/id'].exists(key, key in object.metadata.annotations)
  mutations:
    - patchType: JSONPatch
      jsonPatch:
        expression: >-
          has(object.metadata.annotations)
          ? [JSONPatch{op: 'add', path: '/metadata/annotations/agentrun.dev~1user', value: request.userInfo.username}]
          : [JSONPatch{op: 'add', path: '/metadata/annotations', value: {'agentrun.dev/user': request.userInfo.username}}]
---
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingAdmissionPolicyBinding
metadata:
  name: users.agentrun.dev
  labels:
    app.kubernetes.io/name: agentrun
spec:
  policyName: users.agentrun.dev
