---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentbudgets.agentrun.dev
spec:
  group: agentrun.dev
  names:
    categories:
    - agentrun-all
    kind: AgentBudget
    listKind: AgentBudgetList
    plural: agentbudgets
    shortNames:
    - abudget
    singular: agentbudget
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.period
      name: Period
      type: string
    - jsonPath: .status.usedTokens
      name: Tokens
      type: integer
    - jsonPath: .spec.maxTokens
      name: Max tokens
      type: integer
    - jsonPath: .status.usedCost
      name: Cost
      type: string
    - jsonPath: .spec.maxCost
      name: Max cost
      type: string
    - jsonPath: .status.state
      name: State
      type: string
    - jsonPath: .status.periodEnd
      name: Resets
      type: string
    - jsonPath: .status.uncountedRuns
      name: Uncounted
      priority: 1
      type: integer
    name: v1
    schema:
      openAPIV3Schema:
        description: AgentBudget caps what the runs of its namespace may spend on
          models in a day or a month.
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
            description: spec sets the cap. An edit takes effect at once.
            properties:
              maxCost:
                description: |-
                  maxCost caps the cost, by the AgentPriceList and in its currency. With it, no
                  run of the namespace may call a model that has no price.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a number such as "0.42", with no sign, currency
                    or comma, and at most 9 digits on each side of the point
                  rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
              maxTokens:
                description: maxTokens caps input and output tokens. Those read from
                  a prompt cache don't count.
                format: int64
                maximum: 1000000000000000
                minimum: 0
                type: integer
              period:
                description: period is Day or Month. Each begins at midnight UTC.
                enum:
                - Day
                - Month
                type: string
            required:
            - period
            type: object
            x-kubernetes-validations:
            - message: needs maxTokens, maxCost or both
              rule: has(self.maxTokens) || has(self.maxCost)
          status:
            default:
              observedGeneration: -1
            description: status says how much is used.
            properties:
              message:
                description: message says in one line how much is used.
                maxLength: 1024
                type: string
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status reflects.
                format: int64
                minimum: -1
                type: integer
              periodEnd:
                description: periodEnd is when the budget starts afresh.
                format: date-time
                type: string
              state:
                description: state is Available, NearlySpent from 80% of either maximum,
                  or Spent.
                enum:
                - Available
                - NearlySpent
                - Spent
                type: string
              uncountedRuns:
                description: |-
                  uncountedRuns is how many runs, unfinished or at work in this period, are not
                  bound: command agents, and ACP agents without spec.model. Any model that they
                  call is their own.
                format: int32
                minimum: 0
                type: integer
              usedCost:
                description: |-
                  usedCost is the cost of this period's calls to models that have a price. It is
                  absent if there were calls, and none had one.
                maxLength: 24
                type: string
                x-kubernetes-validations:
                - message: must be a number such as "0.42", with no sign, currency
                    or comma, and at most 9 digits on each side of the point
                  rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
              usedTokens:
                description: usedTokens counts the input and output tokens of this
                  period.
                format: int64
                minimum: 0
                type: integer
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
