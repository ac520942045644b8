---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentmessages.agentrun.dev
spec:
  group: agentrun.dev
  names:
    categories:
    - agentrun-all
    kind: AgentMessage
    listKind: AgentMessageList
    plural: agentmessages
    shortNames:
    - amsg
    singular: agentmessage
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.run
      name: Run
      type: string
    - jsonPath: .spec.from
      name: From
      type: string
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.reason
      name: Reason
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .metadata.annotations.agentrun\.dev/user
      name: User
      priority: 1
      type: string
    - jsonPath: .status.message
      name: Message
      priority: 1
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          AgentMessage is one input for a run: a user's words, an event, or an approval.
          It is delivered once, and deleted with its run unless Flux or Argo CD manages it.
        properties:
          apiVersion:
            description: |-
              APIVersion defines the versioned schema of this representation of an object.
              Servers should convert recognized schemas to the latest internal value, and
              may reject unrecognized values.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#resources
            type: string
          kind:
            description: |-
              Kind is a string value representing the REST resource this object represents.
              Servers may infer this from the endpoint the client submits requests to.
              Cannot be updated.
              In CamelCase.
              More info: https://git.k8s.io/community/contributors/devel/sig-architecture/api-conventions.md#types-kinds
            type: string
          metadata:
            type: object
          spec:
            description: spec is the message. It cannot be changed.
            properties:
              answers:
                description: |-
                  answers is the id of the question that text answers, from the run's
                  status.blockedAction. The message is rejected unless that question is still open.
                maxLength: 256
                minLength: 1
                type: string
              approval:
                description: approval decides on the tool call that the run is blocked
                  on.
                properties:
                  decision:
                    description: decision is Approve or Deny.
                    enum:
                    - Approve
                    - Deny
                    type: string
                  id:
                    description: id is the run's status.blockedAction.id.
                    maxLength: 256
                    minLength: 1
                    type: string
                required:
                - decision
                - id
                type: object
              files:
                description: files go to the agent with the text.
                items:
                  description: Attachment is a file for the agent, as `kubectl agentrun
                    run --file` and `send --file` upload it.
                  properties:
                    name:
                      description: name is the file's name in the pod, without a folder.
                      maxLength: 128
                      pattern: ^[^/\\\x00-\x1f\x7f]*[^/\\\x00-\x1f\x7f.][^/\\\x00-\x1f\x7f]*$
                      type: string
                    upload:
                      description: upload is the id that the gateway gave the file.
                        It is good for an hour, in its namespace.
                      maxLength: 64
                      pattern: ^[-a-z0-9]+$
                      type: string
                  required:
                  - name
                  - upload
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              from:
                description: from names the run whose agent sent the message. Only
                  the operator may set it.
                maxLength: 63
                minLength: 1
                type: string
              interrupt:
                description: |-
                  interrupt stops the model request or command in flight, so that the agent reads
                  the message at once. The pod and its files stay.
                type: boolean
              kind:
                default: UserInput
                description: |-
                  kind is UserInput, or Event for CI and other systems. An Event ends a wait, but
                  never answers a question or revives a finished run.
                enum:
                - UserInput
                - Event
                type: string
              run:
                description: run names the AgentRun to deliver to. It may be created
                  up to 10 minutes later.
                maxLength: 63
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              text:
                description: text is what the agent reads, up to 128 KiB. With approval,
                  it is the user's reason.
                maxLength: 131072
                type: string
                x-kubernetes-validations:
                - message: may not be more than 131072 bytes
                  rule: size(bytes(self)) <= 131072
            required:
            - run
            type: object
            x-kubernetes-validations:
            - message: 'cannot be changed: create a new message'
              rule: self == oldSelf
            - fieldPath: .text
              message: must not be empty, unless approval is set
              rule: has(self.approval) || (has(self.text) && self.text.trim() != "")
            - fieldPath: .approval
              message: only a user may approve or deny
              rule: '!has(self.approval) || (self.kind == ''UserInput'' && !has(self.from))'
            - fieldPath: .interrupt
              message: is only for a user's own words, not an event or an approval
              rule: '!has(self.interrupt) || !self.interrupt || (self.kind == ''UserInput''
                && !has(self.from) && !has(self.approval))'
            - fieldPath: .files
              message: cannot go with an approval
              rule: '!has(self.files) || !has(self.approval)'
            - fieldPath: .answers
              message: cannot be combined with approval, or with the kind Event
              rule: '!has(self.answers) || (self.kind == ''UserInput'' && !has(self.approval))'
          status:
            default:
              observedGeneration: -1
            description: status says what became of the message.
            properties:
              conditions:
                description: 'conditions are for kstatus: Reconciling while queued,
                  and Stalled once rejected.'
                items:
                  description: Condition contains details for one aspect of the current
                    state of this API Resource.
                  properties:
                    lastTransitionTime:
                      description: |-
                        lastTransitionTime is the last time the condition transitioned from one status to another.
                        This should be when the underlying condition changed.  If that is not known, then using the time when the API field changed is acceptable.
                      format: date-time
                      type: string
                    message:
                      description: |-
                        message is a human readable message indicating details about the transition.
                        This may be an empty string.
                      maxLength: 32768
                      type: string
                    observedGeneration:
                      description: |-
                        observedGeneration represents the .metadata.generation that the condition was set based upon.
                        For instance, if .metadata.generation is currently 12, but the .status.conditions[x].observedGeneration is 9, the condition is out of date
                        with respect to the current state of the instance.
                      format: int64
                      minimum: 0
                      type: integer
                    reason:
                      description: |-
                        reason contains a programmatic identifier indicating the reason for the condition's last transition.
                        Producers of specific condition types may define expected values and meanings for this field,
                        and whether the values are considered a guaranteed API.
                        The value should be a CamelCase string.
                        This field may not be empty.
                      maxLength: 1024
                      minLength: 1
                      pattern: ^[A-Za-z]([A-Za-z0-9_,:]*[A-Za-z0-9_])?$
                      type: string
                    status:
                      description: status of the condition, one of True, False, Unknown.
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      description: type of condition in CamelCase or in foo.example.com/CamelCase.
                      maxLength: 316
                      pattern: ^([a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*/)?(([A-Za-z0-9][-A-Za-z0-9_.]*)?[A-Za-z0-9])$
                      type: string
                  required:
                  - lastTransitionTime
                  - message
                  - reason
                  - status
                  - type
                  type: object
                maxItems: 16
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              input:
                description: |-
                  input is set once the run has stored the message. The message is delivered
                  when the run has taken its inputs up to this number.
                format: int64
                minimum: 0
                type: integer
              message:
                description: message explains the reason.
                maxLength: 1024
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status reflects.
                format: int64
                minimum: -1
                type: integer
              order:
                description: |-
                  order sorts the messages that were created in the same second. It is the
                  resourceVersion at which the operator first saw this one.
                format: int64
                minimum: 0
                type: integer
              phase:
                description: phase is Queued, Delivered (to a turn) or Rejected.
                enum:
                - Queued
                - Delivered
                - Rejected
                type: string
              reason:
                description: reason is one word for why the message is queued or rejected.
                maxLength: 64
                type: string
              runUID:
                description: runUID binds the message to one run, so that a later
                  run of that name does not get it.
                maxLength: 64
                type: string
              user:
                description: |-
                  user is the annotation agentrun.dev/user as the operator first saw it. From this it
                  is put back if a kubectl replace drops it.
                maxLength: 1024
                type: string
            type: object
        required:
        - spec
        type: object
    selectableFields:
    - jsonPath: .spec.run
    - jsonPath: .status.phase
    served: true
    storage: true
    subresources:
      status: {}
