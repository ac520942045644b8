---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agenttriggers.agentrun.dev
spec:
  group: agentrun.dev
  names:
    categories:
    - agentrun-all
    kind: AgentTrigger
    listKind: AgentTriggerList
    plural: agenttriggers
    shortNames:
    - atrig
    singular: agenttrigger
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.activeRuns
      name: Active
      type: integer
    - jsonPath: .status.queuedRuns
      name: Queued
      type: integer
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      type: string
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          AgentTrigger starts runs for a forge's issues, on a schedule, or for webhooks, and
          tells them what happens next. Deleting it leaves its runs.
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
            description: spec says what starts a run.
            properties:
              forge:
                description: forge starts a run for an issue or a pull request, and
                  follows it to the merge.
                properties:
                  allowBots:
                    description: allowBots lists the bots that count as people who
                      may write.
                    items:
                      maxLength: 128
                      type: string
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: set
                  label:
                    default: agent
                    description: label starts a run when someone who may write sets
                      it. Removing it cancels the run.
                    maxLength: 255
                    type: string
                    x-kubernetes-validations:
                    - message: must be one label, without commas or spaces around
                        it
                      rule: self != '' && self == self.trim() && !self.contains(',')
                  mention:
                    description: mention, such as @app-bot, starts a run when someone
                      who may write uses it.
                    maxLength: 128
                    pattern: ^\S+$
                    type: string
                  pollSeconds:
                    description: pollSeconds is how often the forge is asked for news.
                      The default is 30.
                    format: int32
                    maximum: 86400
                    minimum: 1
                    type: integer
                  secretName:
                    description: |-
                      secretName names a Secret with token, or a GitHub App's app-id and private-key.
                      With the key webhook-secret too, the forge's webhooks make the trigger look sooner.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  settleSeconds:
                    description: |-
                      settleSeconds is how long a commit's checks must have stood, with none pending,
                      before the run is told of them. Word that there are none takes four times as
                      long. The default is 15.
                    format: int32
                    maximum: 3600
                    minimum: 1
                    type: integer
                  type:
                    description: type is GitHub, GitLab, or Gitea, which is also for
                      Forgejo.
                    enum:
                    - GitHub
                    - GitLab
                    - Gitea
                    type: string
                    x-kubernetes-validations:
                    - message: 'cannot be changed: create a new trigger'
                      rule: self == oldSelf
                  url:
                    description: url is the repository's address, such as https://github.com/team/app.
                    maxLength: 512
                    type: string
                    x-kubernetes-validations:
                    - message: must look like https://git.example.com/team/app, without
                        credentials
                      rule: self.matches('^https?://[^/@?#[:space:]]+(/[A-Za-z0-9_.~+-]+){2,}/?$')
                    - message: 'cannot be changed: create a new trigger'
                      rule: self == oldSelf
                required:
                - secretName
                - type
                - url
                type: object
              maxActiveRuns:
                description: |-
                  maxActiveRuns is how many of the trigger's runs may be starting or in progress
                  before new ones queue. Runs at rest don't count. The default is 5.
                format: int32
                maximum: 10000
                minimum: 1
                type: integer
              prompt:
                description: prompt stands before the text of what triggered the run.
                  It may have 32 KiB.
                maxLength: 32768
                type: string
                x-kubernetes-validations:
                - message: may not be more than 32768 bytes
                  rule: size(bytes(self)) <= 32768
              schedule:
                description: schedule starts runs at set times.
                properties:
                  concurrencyPolicy:
                    description: |-
                      concurrencyPolicy applies while an earlier run is not done: Allow, the default, starts
                      the next one, Forbid holds it until then, and Replace cancels the earlier one.
                    enum:
                    - Allow
                    - Forbid
                    - Replace
                    type: string
                  cron:
                    description: cron has five fields, such as "0 2 * * *", or is
                      a name such as @daily.
                    maxLength: 256
                    minLength: 1
                    type: string
                    x-kubernetes-validations:
                    - message: 'must not name a time zone: use timeZone'
                      rule: '!self.contains(''TZ='')'
                  startingDeadlineSeconds:
                    description: |-
                      startingDeadlineSeconds is how late a run may still start. By default the latest
                      time that was missed is made up for, however late.
                    format: int32
                    maximum: 31536000
                    minimum: 10
                    type: integer
                  timeZone:
                    description: timeZone is a name such as Europe/Berlin. The default
                      is UTC.
                    maxLength: 64
                    type: string
                required:
                - cron
                type: object
              suspend:
                description: suspend keeps new runs from being created. Those that
                  exist still get their events.
                type: boolean
              templateName:
                description: templateName names the runs' AgentTemplate. Without it
                  they use the template "default", if there is one.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              webhook:
                description: webhook starts and wakes runs for requests to the Service
                  <name>-webhook.
                properties:
                  filter:
                    description: filter is a CEL expression over the request's JSON,
                      body. Requests for which it is false are dropped.
                    maxLength: 4096
                    type: string
                  key:
                    description: |-
                      key is a CEL expression over body. Requests with one key go to one run until
                      that has ended. Without it, each request starts a run.
                    maxLength: 4096
                    type: string
                  secretName:
                    description: |-
                      secretName names a Secret with the key token: the bearer token, or the key of
                      Standard Webhooks signatures.
                    maxLength: 253
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                required:
                - secretName
                type: object
            type: object
            x-kubernetes-validations:
            - message: set exactly one of forge, schedule and webhook
              rule: '[has(self.forge), has(self.schedule), has(self.webhook)].exists_one(set,
                set)'
            - message: 'the kind of trigger cannot be changed: create a new trigger'
              rule: has(self.forge) == has(oldSelf.forge) && has(self.schedule) ==
                has(oldSelf.schedule)
            - fieldPath: .prompt
              message: is required with schedule and webhook
              rule: has(self.forge) || (has(self.prompt) && self.prompt.trim() !=
                "")
          status:
            default:
              observedGeneration: -1
            description: status says whether the trigger works.
            properties:
              activeRuns:
                description: activeRuns counts the trigger's runs that are starting
                  or in progress.
                format: int32
                minimum: 0
                type: integer
              conditions:
                description: conditions are Ready, and for kstatus Reconciling and
                  Stalled.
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
              lastScheduleTime:
                description: lastScheduleTime is the latest time of the schedule that
                  got its run.
                format: date-time
                type: string
              listener:
                description: listener is the pod that watches the forge, or takes
                  the webhooks.
                properties:
                  canChangeWorkflows:
                    description: canChangeWorkflows is true if a push with the trigger's
                      credential can change what CI runs.
                    type: boolean
                  message:
                    description: message explains the reason.
                    maxLength: 1024
                    type: string
                  podName:
                    description: podName is the pod's name.
                    maxLength: 253
                    type: string
                  podUID:
                    description: podUID is the pod's UID. No other pod can act for
                      the trigger.
                    maxLength: 64
                    type: string
                  reason:
                    description: reason is Listening, or one word for what is wrong.
                      It is empty until the pod has reported.
                    maxLength: 64
                    type: string
                required:
                - podName
                - podUID
                type: object
              nextScheduleTime:
                description: nextScheduleTime is the schedule's next time.
                format: date-time
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status reflects.
                format: int64
                minimum: -1
                type: integer
              queuedRuns:
                description: queuedRuns counts the runs that maxActiveRuns keeps from
                  starting.
                format: int32
                minimum: 0
                type: integer
              readThrough:
                description: readThrough is the forge's time up to which all its news
                  has been dealt with.
                format: date-time
                type: string
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: metadata.name must begin with a letter, have no dot, and be no
            more than 52 characters
          rule: self.metadata.name.matches('^[a-z]([-a-z0-9]{0,50}[a-z0-9])?$')
    served: true
    storage: true
    subresources:
      status: {}
