---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentpricelists.agentrun.dev
spec:
  group: agentrun.dev
  names:
    kind: AgentPriceList
    listKind: AgentPriceListList
    plural: agentpricelists
    singular: agentpricelist
  scope: Cluster
  versions:
  - name: v1
    schema:
      openAPIV3Schema:
        description: |-
          AgentPriceList says what models cost, for the whole cluster. An edit prices later
          calls, and leaves earlier ones as they were.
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
            description: spec holds the prices.
            properties:
              models:
                description: models are the prices of a million tokens, by model.
                items:
                  description: ModelPrice is what a million tokens of one model cost.
                  properties:
                    cacheRead:
                      description: cacheRead is the price of a million tokens read
                        from a prompt cache. The default is input.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a number such as "0.42", with no sign, currency
                          or comma, and at most 9 digits on each side of the point
                        rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
                    cacheWrite:
                      description: |-
                        cacheWrite is the price of a million input tokens that are written to a prompt
                        cache. The default is input.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a number such as "0.42", with no sign, currency
                          or comma, and at most 9 digits on each side of the point
                        rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
                    input:
                      description: input is the price of a million input tokens.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a number such as "0.42", with no sign, currency
                          or comma, and at most 9 digits on each side of the point
                        rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
                    name:
                      description: name is exactly what runs give as model.name.
                      maxLength: 256
                      pattern: ^\S+$
                      type: string
                    output:
                      description: output is the price of a million output tokens.
                      maxLength: 24
                      type: string
                      x-kubernetes-validations:
                      - message: must be a number such as "0.42", with no sign, currency
                          or comma, and at most 9 digits on each side of the point
                        rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
                  required:
                  - input
                  - name
                  - output
                  type: object
                maxItems: 1000
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
            type: object
        required:
        - spec
        type: object
        x-kubernetes-validations:
        - message: 'metadata.name must be default: a cluster has one price list'
          rule: self.metadata.name == 'default'
    served: true
    storage: true
