---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentsignins.agentrun.dev
spec:
  group: agentrun.dev
  names:
    kind: AgentSignIn
    listKind: AgentSignInList
    plural: agentsignins
    singular: agentsignin
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.username
      name: User
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: |-
          AgentSignIn tells the gateway, for a few minutes, who holds a key. kubectl agentrun
          creates one in the operator's namespace, named by the key's SHA-256, and an admission
          policy refuses it unless its spec is the user that the API server saw.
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
            description: spec is the user who created this.
            properties:
              extra:
                additionalProperties:
                  items:
                    type: string
                  type: array
                description: extra is what else the authenticator said, such as a
                  token's scopes.
                maxProperties: 256
                type: object
              groups:
                description: groups are the user's groups.
                items:
                  maxLength: 4096
                  type: string
                maxItems: 4096
                type: array
                x-kubernetes-list-type: atomic
              uid:
                description: uid tells the user from an earlier one of that name.
                maxLength: 4096
                type: string
              username:
                description: username is the user's name.
                maxLength: 4096
                minLength: 1
                type: string
            required:
            - username
            type: object
            x-kubernetes-validations:
            - message: 'cannot be changed: sign in again'
              rule: self == oldSelf
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources: {}
