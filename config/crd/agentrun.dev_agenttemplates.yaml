---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agenttemplates.agentrun.dev
spec:
  group: agentrun.dev
  names:
    categories:
    - agentrun-all
    kind: AgentTemplate
    listKind: AgentTemplateList
    plural: agenttemplates
    shortNames:
    - atpl
    singular: agenttemplate
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .spec.model.name
      name: Model
      type: string
    - jsonPath: .spec.image
      name: Image
      type: string
    - jsonPath: .status.conditions[?(@.type=='Ready')].status
      name: Ready
      type: string
    - jsonPath: .status.warmReady
      name: Warm
      type: integer
    - jsonPath: .status.conditions[?(@.type=='Ready')].message
      name: Message
      priority: 1
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    name: v1
    schema:
      openAPIV3Schema:
        description: AgentTemplate holds settings that runs share. Edits reach new
          runs only.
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
            description: |-
              spec holds the settings. A run's own value wins: objects merge by field and
              named lists by name, but agent and model are replaced whole.
            properties:
              agent:
                description: agent picks the kind of agent. Without it, or when empty,
                  the built-in one runs.
                properties:
                  acp:
                    description: acp runs an agent that speaks the Agent Client Protocol,
                      such as Claude Code.
                    properties:
                      command:
                        description: command starts any other ACP agent, to talk over
                          standard input and output.
                        items:
                          description: Argument is one word of a command line.
                          maxLength: 65536
                          type: string
                        maxItems: 256
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      preset:
                        description: preset names a known agent, to which model, instructions
                          and approvals are passed on.
                        enum:
                        - ClaudeCode
                        - Codex
                        - Gemini
                        - OpenCode
                        type: string
                      sessionPaths:
                        description: |-
                          sessionPaths are the files and folders, relative to the home folder, in which
                          command keeps its sessions. They are stored, so they must hold no credentials.
                          Without them, the agent in a new pod is given the conversation as context.
                        items:
                          maxLength: 256
                          pattern: ^\.?[^./][^/]*(/\.?[^./][^/]*)*/?$
                          type: string
                        maxItems: 16
                        type: array
                        x-kubernetes-list-type: atomic
                      stopAfterSeconds:
                        description: |-
                          stopAfterSeconds is how long the agent's process stays once the run is at rest.
                          The pod stays, and the next turn starts the process again. The default is 60.
                        format: int32
                        maximum: 31536000
                        minimum: 0
                        type: integer
                    type: object
                    x-kubernetes-validations:
                    - message: needs either preset or command
                      rule: has(self.preset) != has(self.command)
                    - fieldPath: .sessionPaths
                      message: needs command
                      rule: '!has(self.sessionPaths) || has(self.command)'
                  command:
                    description: |-
                      command is a program that is started once per turn in /workspace, with the
                      turn's inputs as a line of JSON on its standard input. $(VAR) is not expanded.
                    items:
                      description: Argument is one word of a command line.
                      maxLength: 65536
                      type: string
                    maxItems: 256
                    minItems: 1
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
                x-kubernetes-validations:
                - message: takes acp or command, not both
                  rule: '!(has(self.acp) && has(self.command))'
              approvals:
                description: |-
                  approvals makes tool calls wait for a user. There are none by default, since
                  the pod is the sandbox.
                properties:
                  exceptCommands:
                    description: |-
                      exceptCommands lists the commands that shell runs without approval, such as
                      "go test *". A * at the end stands for any further arguments, and elsewhere for
                      any text within one. A line runs unasked only if all of it is plainly on the list.
                    items:
                      maxLength: 512
                      pattern: ^\s*[^\s*;&|<>$'"()\\]+(\s[^;&|<>$'"()\\]*)?$
                      type: string
                    maxItems: 256
                    type: array
                    x-kubernetes-list-type: atomic
                  require:
                    description: |-
                      require lists the tools that need approval. In a name, * stands for any text.
                      The name push stands for every git push and pull request. Where shell needs
                      approval, so does push.
                    items:
                      maxLength: 128
                      pattern: ^[-_.*?a-zA-Z0-9]+$
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
              env:
                description: env sets variables for the agent and its commands, as
                  in a container.
                items:
                  description: EnvVar represents an environment variable present in
                    a Container.
                  properties:
                    name:
                      description: |-
                        Name of the environment variable.
                        May consist of any printable ASCII characters except '='.
                      type: string
                    value:
                      description: |-
                        Variable references $(VAR_NAME) are expanded
                        using the previously defined environment variables in the container and
                        any service environment variables. If a variable cannot be resolved,
                        the reference in the input string will be unchanged. Double $$ are reduced
                        to a single $, which allows for escaping the $(VAR_NAME) syntax: i.e.
                        "$$(VAR_NAME)" will produce the string literal "$(VAR_NAME)".
                        Escaped references will never be expanded, regardless of whether the variable
                        exists or not.
                        Defaults to "".
                      type: string
                    valueFrom:
                      description: Source for the environment variable's value. Cannot
                        be used if value is not empty.
                      properties:
                        configMapKeyRef:
                          description: Selects a key of a ConfigMap.
                          properties:
                            key:
                              description: |-
                                The key to select from the ConfigMap's Data field.
                                Keys in the BinaryData field are not currently propagated to container env vars.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the ConfigMap or its key
                                must be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                        fieldRef:
                          description: |-
                            Selects a field of the pod: supports metadata.name, metadata.namespace, `metadata.labels['<KEY>']`, `metadata.annotations['<KEY>']`,
                            spec.nodeName, spec.serviceAccountName, status.hostIP, status.podIP, status.podIPs.
                          properties:
                            apiVersion:
                              description: Version of the schema the FieldPath is
                                written in terms of, defaults to "v1".
                              type: string
                            fieldPath:
                              description: Path of the field to select in the specified
                                API version.
                              type: string
                          required:
                          - fieldPath
                          type: object
                          x-kubernetes-map-type: atomic
                        fileKeyRef:
                          description: |-
                            FileKeyRef selects a key of the env file.
                            Requires the EnvFiles feature gate to be enabled.
                          properties:
                            key:
                              description: |-
                                The key within the env file. An invalid key will prevent the pod from starting.
                                The keys defined within a source may consist of any printable ASCII characters except '='.
                                During Alpha stage of the EnvFiles feature gate, the key size is limited to 128 characters.
                              type: string
                            optional:
                              default: false
                              description: |-
                                Specify whether the file or its key must be defined. If the file or key
                                does not exist, then the env var is not published.
                                If optional is set to true and the specified key does not exist,
                                the environment variable will not be set in the Pod's containers.

                                If optional is set to false and the specified key does not exist,
                                an error will be returned during Pod creation.
                              type: boolean
                            path:
                              description: |-
                                The path within the volume from which to select the file.
                                Must be relative and may not contain the '..' path or start with '..'.
                              type: string
                            volumeName:
                              description: The name of the volume mount containing
                                the env file.
                              type: string
                          required:
                          - key
                          - path
                          - volumeName
                          type: object
                          x-kubernetes-map-type: atomic
                        resourceFieldRef:
                          description: |-
                            Selects a resource of the container: only resources limits and requests
                            (limits.cpu, limits.memory, limits.ephemeral-storage, requests.cpu, requests.memory and requests.ephemeral-storage) are currently supported.
                          properties:
                            containerName:
                              description: 'Container name: required for volumes,
                                optional for env vars'
                              type: string
                            divisor:
                              anyOf:
                              - type: integer
                              - type: string
                              description: Specifies the output format of the exposed
                                resources, defaults to "1"
                              pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                              x-kubernetes-int-or-string: true
                            resource:
                              description: 'Required: resource to select'
                              type: string
                          required:
                          - resource
                          type: object
                          x-kubernetes-map-type: atomic
                        secretKeyRef:
                          description: Selects a key of a secret in the pod's namespace
                          properties:
                            key:
                              description: The key of the secret to select from.  Must
                                be a valid secret key.
                              type: string
                            name:
                              default: ""
                              description: |-
                                Name of the referent.
                                This field is effectively required, but due to backwards compatibility is
                                allowed to be empty. Instances of this type with an empty value here are
                                almost certainly wrong.
                                More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                              type: string
                            optional:
                              description: Specify whether the Secret or its key must
                                be defined
                              type: boolean
                          required:
                          - key
                          type: object
                          x-kubernetes-map-type: atomic
                      type: object
                  required:
                  - name
                  type: object
                maxItems: 256
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              envFrom:
                description: envFrom sets variables from ConfigMaps and Secrets, as
                  in a container.
                items:
                  description: EnvFromSource represents the source of a set of ConfigMaps
                    or Secrets
                  properties:
                    configMapRef:
                      description: The ConfigMap to select from
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        optional:
                          description: Specify whether the ConfigMap must be defined
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                    prefix:
                      description: |-
                        Optional text to prepend to the name of each environment variable.
                        May consist of any printable ASCII characters except '='.
                      type: string
                    secretRef:
                      description: The Secret to select from
                      properties:
                        name:
                          default: ""
                          description: |-
                            Name of the referent.
                            This field is effectively required, but due to backwards compatibility is
                            allowed to be empty. Instances of this type with an empty value here are
                            almost certainly wrong.
                            More info: https://kubernetes.io/docs/concepts/overview/working-with-objects/names/#names
                          type: string
                        optional:
                          description: Specify whether the Secret must be defined
                          type: boolean
                      type: object
                      x-kubernetes-map-type: atomic
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              idleOnCompleteSeconds:
                description: |-
                  idleOnCompleteSeconds is how long the worker stays after Success, Error or
                  Blocked, so that new input can reuse it. It never runs during a wait. The
                  default is 300, and 0 for spawned children.
                format: int32
                maximum: 31536000
                minimum: 0
                type: integer
              image:
                description: image is any Linux image with sh and git. The default
                  is the operator's worker image.
                maxLength: 512
                pattern: ^\S+$
                type: string
              instructions:
                description: instructions are added to the system prompt of the built-in
                  agent or an ACP agent.
                maxLength: 65536
                type: string
              limits:
                description: limits bound the run. A root's limits bind its whole
                  tree.
                properties:
                  activeDeadlineSeconds:
                    description: |-
                      activeDeadlineSeconds is how long after its start the run and its descendants
                      must be done, waiting included. There is none by default.
                    format: int64
                    maximum: 315360000
                    minimum: 1
                    type: integer
                  maxActiveChildren:
                    description: |-
                      maxActiveChildren is how many of one run's children may be starting or in
                      progress before further ones queue. The default is 10.
                    format: int64
                    maximum: 2000
                    minimum: 1
                    type: integer
                  maxChildren:
                    description: maxChildren is how many children one run may have.
                      The default is 100.
                    format: int64
                    maximum: 2000
                    minimum: 0
                    type: integer
                  maxDepth:
                    description: maxDepth is how many generations may stand below
                      the root. The default is 3.
                    format: int64
                    maximum: 32
                    minimum: 0
                    type: integer
                  maxMessages:
                    description: maxMessages is how many messages one run's agent
                      may send. The default is 10000.
                    format: int64
                    maximum: 1000000
                    minimum: 0
                    type: integer
                  maxRestarts:
                    description: maxRestarts is how many crashes in a row are retried.
                      The default is 5.
                    format: int64
                    maximum: 1000
                    minimum: 0
                    type: integer
                  maxTreeRuns:
                    description: maxTreeRuns is how many runs the tree may hold, the
                      root included. The default is 500.
                    format: int64
                    maximum: 100000
                    minimum: 1
                    type: integer
                  maxTreeTokens:
                    description: |-
                      maxTreeTokens is how many input and output tokens the run and its descendants
                      may use. Those read from a prompt cache don't count. The default is 50000000.
                    format: int64
                    maximum: 1000000000000
                    minimum: 1
                    type: integer
                  maxTurns:
                    description: maxTurns is how many turns one run may take. The
                      default is 500.
                    format: int64
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  maxWorkingSeconds:
                    description: maxWorkingSeconds is how long one run may be InProgress
                      in all. The default is 14400.
                    format: int64
                    maximum: 315360000
                    minimum: 1
                    type: integer
                type: object
              mcpServers:
                description: mcpServers give the built-in agent or an ACP agent more
                  tools.
                items:
                  description: MCPServer is a Model Context Protocol server whose
                    tools the agent gets.
                  properties:
                    command:
                      description: command starts the server in the pod, to talk over
                        standard input and output.
                      items:
                        description: Argument is one word of a command line.
                        maxLength: 65536
                        type: string
                      maxItems: 64
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    env:
                      description: env sets variables for command alone.
                      items:
                        description: NamedValue is a header or a variable.
                        properties:
                          name:
                            description: name of the header or variable.
                            maxLength: 256
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          value:
                            description: value is the value itself.
                            maxLength: 8192
                            type: string
                          valueFrom:
                            description: valueFrom takes the value from a Secret.
                            properties:
                              secretKeyRef:
                                description: secretKeyRef selects the value.
                                properties:
                                  key:
                                    description: key in the Secret.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: name of the Secret.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretKeyRef
                            type: object
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: takes value or valueFrom, not both
                          rule: '!(has(self.value) && has(self.valueFrom))'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    excludeTools:
                      description: excludeTools lists tools that the agent does not
                        get, even if tools names them.
                      items:
                        maxLength: 128
                        minLength: 1
                        type: string
                      maxItems: 128
                      type: array
                      x-kubernetes-list-type: atomic
                    headers:
                      description: headers are sent with each request to url.
                      items:
                        description: NamedValue is a header or a variable.
                        properties:
                          name:
                            description: name of the header or variable.
                            maxLength: 256
                            pattern: ^[-._a-zA-Z0-9]+$
                            type: string
                          value:
                            description: value is the value itself.
                            maxLength: 8192
                            type: string
                          valueFrom:
                            description: valueFrom takes the value from a Secret.
                            properties:
                              secretKeyRef:
                                description: secretKeyRef selects the value.
                                properties:
                                  key:
                                    description: key in the Secret.
                                    maxLength: 253
                                    pattern: ^[-._a-zA-Z0-9]+$
                                    type: string
                                  name:
                                    description: name of the Secret.
                                    maxLength: 253
                                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                    type: string
                                required:
                                - key
                                - name
                                type: object
                            required:
                            - secretKeyRef
                            type: object
                        required:
                        - name
                        type: object
                        x-kubernetes-validations:
                        - message: takes value or valueFrom, not both
                          rule: '!(has(self.value) && has(self.valueFrom))'
                      maxItems: 32
                      type: array
                      x-kubernetes-list-map-keys:
                      - name
                      x-kubernetes-list-type: map
                    name:
                      description: name starts the names of the server's tools.
                      maxLength: 32
                      pattern: ^[a-zA-Z0-9][-_a-zA-Z0-9]*$
                      type: string
                    tools:
                      description: |-
                        tools lists the tools that the agent gets, by the server's own names for them.
                        In a name, * stands for any text. The default is all.
                      items:
                        maxLength: 128
                        minLength: 1
                        type: string
                      maxItems: 128
                      minItems: 1
                      type: array
                      x-kubernetes-list-type: atomic
                    url:
                      description: url reaches the server over streamable HTTP.
                      maxLength: 2048
                      type: string
                      x-kubernetes-validations:
                      - message: must be an http or https URL without credentials
                        rule: self.matches('^https?://[^/@\\s]+(/\\S*)?$')
                  required:
                  - name
                  type: object
                  x-kubernetes-validations:
                  - message: needs either url or command
                    rule: has(self.url) != has(self.command)
                  - fieldPath: .headers
                    message: needs url
                    rule: '!has(self.headers) || has(self.url)'
                  - fieldPath: .env
                    message: needs command
                    rule: '!has(self.env) || has(self.command)'
                maxItems: 32
                type: array
                x-kubernetes-list-map-keys:
                - name
                x-kubernetes-list-type: map
              model:
                description: model is the model that the built-in agent or an ACP
                  agent talks to.
                properties:
                  api:
                    description: |-
                      api picks one of OpenAI's APIs. The default is Responses, or ChatCompletions
                      if baseURL is set without a platform and the agent is not Codex.
                    enum:
                    - Responses
                    - ChatCompletions
                    type: string
                  apiKeySecretRef:
                    description: apiKeySecretRef selects the API key. The agent's
                      commands cannot read it.
                    properties:
                      key:
                        description: key in the Secret.
                        maxLength: 253
                        pattern: ^[-._a-zA-Z0-9]+$
                        type: string
                      name:
                        description: name of the Secret.
                        maxLength: 253
                        pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                        type: string
                    required:
                    - key
                    - name
                    type: object
                  baseURL:
                    description: baseURL replaces the provider's address, as its SDK
                      understands it.
                    maxLength: 2048
                    type: string
                    x-kubernetes-validations:
                    - message: must be an http or https URL without credentials
                      rule: self.matches('^https?://[^/@\\s]+(/\\S*)?$')
                  contextWindowTokens:
                    description: |-
                      contextWindowTokens is the size of the model's context window. The
                      conversation is compacted before it fills.
                    format: int32
                    maximum: 100000000
                    minimum: 1000
                    type: integer
                  headers:
                    description: |-
                      headers are sent with each request to the model. One named Authorization takes
                      the place of the key's.
                    items:
                      description: NamedValue is a header or a variable.
                      properties:
                        name:
                          description: name of the header or variable.
                          maxLength: 256
                          pattern: ^[-._a-zA-Z0-9]+$
                          type: string
                        value:
                          description: value is the value itself.
                          maxLength: 8192
                          type: string
                        valueFrom:
                          description: valueFrom takes the value from a Secret.
                          properties:
                            secretKeyRef:
                              description: secretKeyRef selects the value.
                              properties:
                                key:
                                  description: key in the Secret.
                                  maxLength: 253
                                  pattern: ^[-._a-zA-Z0-9]+$
                                  type: string
                                name:
                                  description: name of the Secret.
                                  maxLength: 253
                                  pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                                  type: string
                              required:
                              - key
                              - name
                              type: object
                          required:
                          - secretKeyRef
                          type: object
                      required:
                      - name
                      type: object
                      x-kubernetes-validations:
                      - message: takes value or valueFrom, not both
                        rule: '!(has(self.value) && has(self.valueFrom))'
                    maxItems: 32
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  maxOutputTokens:
                    description: maxOutputTokens bounds one answer of the model.
                    format: int32
                    maximum: 1000000
                    minimum: 1
                    type: integer
                  name:
                    description: name is the model's name at the provider.
                    maxLength: 256
                    pattern: ^\S(.*\S)?$
                    type: string
                  platform:
                    description: |-
                      platform is the cloud that serves the model at baseURL, if it is not the
                      provider itself or a compatible server.
                    enum:
                    - Bedrock
                    - Vertex
                    - Azure
                    type: string
                  provider:
                    description: |-
                      provider is Anthropic, or OpenAI, which covers compatible servers such as vLLM.
                      An ACP agent may also use Google.
                    enum:
                    - Anthropic
                    - OpenAI
                    - Google
                    type: string
                required:
                - name
                - provider
                type: object
                x-kubernetes-validations:
                - fieldPath: .api
                  message: applies to the provider OpenAI only
                  rule: '!has(self.api) || self.provider == ''OpenAI'''
                - fieldPath: .baseURL
                  message: is required with platform
                  rule: '!has(self.platform) || has(self.baseURL)'
                - fieldPath: .platform
                  message: Vertex serves the provider Anthropic only
                  rule: '!has(self.platform) || self.platform != ''Vertex'' || self.provider
                    == ''Anthropic'''
              network:
                description: network says what the pod may reach.
                properties:
                  cloudMetadata:
                    description: |-
                      cloudMetadata lets the pod reach the cloud's metadata addresses, where the node's
                      own identity is. Workload identity needs that. The default is false.
                    type: boolean
                type: object
              onWorkerLoss:
                description: |-
                  onWorkerLoss says what a lost pod means: Replace, the default, goes on in a
                  new one, and End ends the run.
                enum:
                - Replace
                - End
                type: string
              podTemplate:
                description: |-
                  podTemplate, with metadata and spec, is merged over the operator's pod as a
                  strategic merge patch. The worker's container is named "agent".
                type: object
                x-kubernetes-preserve-unknown-fields: true
              resources:
                description: resources of the agent container.
                properties:
                  claims:
                    description: |-
                      Claims lists the names of resources, defined in spec.resourceClaims,
                      that are used by this container.

                      This field depends on the
                      DynamicResourceAllocation feature gate.

                      This field is immutable. It can only be set for containers.
                    items:
                      description: ResourceClaim references one entry in PodSpec.ResourceClaims.
                      properties:
                        name:
                          description: |-
                            Name must match the name of one entry in pod.spec.resourceClaims of
                            the Pod where this field is used. It makes that resource available
                            inside a container.
                          type: string
                        request:
                          description: |-
                            Request is the name chosen for a request in the referenced claim.
                            If empty, everything from the claim is made available, otherwise
                            only the result of this request.
                          type: string
                      required:
                      - name
                      type: object
                    type: array
                    x-kubernetes-list-map-keys:
                    - name
                    x-kubernetes-list-type: map
                  limits:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Limits describes the maximum amount of compute resources allowed.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                  requests:
                    additionalProperties:
                      anyOf:
                      - type: integer
                      - type: string
                      pattern: ^(\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))(([KMGTPE]i)|[numkMGTPE]|([eE](\+|-)?(([0-9]+(\.[0-9]*)?)|(\.[0-9]+))))?$
                      x-kubernetes-int-or-string: true
                    description: |-
                      Requests describes the minimum amount of compute resources required.
                      If Requests is omitted for a container, it defaults to Limits if that is explicitly specified,
                      otherwise to an implementation-defined value. Requests cannot exceed Limits.
                      More info: https://kubernetes.io/docs/concepts/configuration/manage-resources-containers/
                    type: object
                type: object
              serviceAccountName:
                description: |-
                  serviceAccountName is the pod's ServiceAccount. Its API token is not mounted
                  unless podTemplate asks for that.
                maxLength: 253
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              ttlSecondsAfterDone:
                description: |-
                  ttlSecondsAfterDone deletes a root, with its children and stored data, this
                  long after its whole tree is done. Children live as long as their root.
                  It is ignored if Flux or Argo CD manages a run of the tree.
                format: int32
                maximum: 315360000
                minimum: 0
                type: integer
              wait:
                description: wait tunes the phase WaitingForEvents.
                properties:
                  hibernateAfterSeconds:
                    description: |-
                      hibernateAfterSeconds gives up the pod once a wait has lasted this long. The
                      run goes on waiting, and wakes in a new pod. By default the pod stays.
                    format: int32
                    maximum: 31536000
                    minimum: 0
                    type: integer
                  idleTimeoutSeconds:
                    description: |-
                      idleTimeoutSeconds applies to waits that give none. The watchdog wakes the
                      agent 30 s before it, but no sooner than 5 s into the wait. Zero or less
                      means the default, 1800.
                    format: int32
                    maximum: 31536000
                    minimum: -31536000
                    type: integer
                  minIdleTimeoutSeconds:
                    description: minIdleTimeoutSeconds raises shorter timeouts, so
                      that the agent cannot poll.
                    format: int32
                    maximum: 31536000
                    minimum: 0
                    type: integer
                type: object
              warm:
                description: |-
                  warm keeps pods prepared, with their repositories cloned and workspace.install done.
                  A run whose pod would be the same takes one.
                properties:
                  replicas:
                    description: replicas is how many pods wait for a run.
                    format: int32
                    maximum: 200
                    minimum: 0
                    type: integer
                required:
                - replicas
                type: object
              workspace:
                description: workspace says how to fill /workspace.
                properties:
                  gitIdentity:
                    description: gitIdentity is the author of the agent's commits.
                    properties:
                      email:
                        description: email of the author.
                        maxLength: 256
                        minLength: 1
                        type: string
                      name:
                        description: name of the author.
                        maxLength: 256
                        minLength: 1
                        type: string
                    required:
                    - email
                    - name
                    type: object
                  install:
                    description: |-
                      install runs once on a fresh clone. Children, later pods and later runs of the
                      namespace get what it made, without running it.
                    properties:
                      keyFiles:
                        description: |-
                          keyFiles lists patterns under /workspace of the files that the outcome depends on, such
                          as lock files. * stands for any part of a name, and ** for any folders. Each must match a file.
                        items:
                          maxLength: 256
                          minLength: 1
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                      run:
                        description: run lists shell commands that run in /workspace.
                          One that fails ends the run with Error.
                        items:
                          maxLength: 65536
                          type: string
                        maxItems: 64
                        minItems: 1
                        type: array
                        x-kubernetes-list-type: atomic
                    required:
                    - keyFiles
                    - run
                    type: object
                  repositories:
                    description: repositories are cloned before the first turn.
                    items:
                      description: Repository is a git repository in the workspace.
                      properties:
                        depth:
                          description: depth, if set, clones only ref, with this many
                            commits of its history.
                          format: int32
                          maximum: 1000000
                          minimum: 1
                          type: integer
                        fetch:
                          description: |-
                            fetch lists the URLs of further repositories on the same host that the
                            credential may read, such as private modules. In the path, * stands for any text.
                          items:
                            maxLength: 2048
                            pattern: ^(https?://[^\s/@*]+/|ssh://[^\s/*]+/|[^\s/:@*]+@[^\s/*]+:)\S+$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        forge:
                          description: |-
                            forge is GitHub, GitLab or Gitea, for pull requests and comments. It is known without
                            this for github.com, gitlab.com, codeberg.org and a repository that a trigger watches.
                          enum:
                          - GitHub
                          - GitLab
                          - Gitea
                          type: string
                        path:
                          description: path is the folder under /workspace. The default
                            is the last part of url.
                          maxLength: 256
                          type: string
                          x-kubernetes-validations:
                          - message: must be a relative path that stays inside /workspace
                            rule: '!self.matches(''^/|(^|/)[.][.](/|$)'')'
                        push:
                          description: |-
                            push lists the branches that the agent may push, beyond agentrun/<run name>
                            and its descendants' branches. A * stands for any text. Tags and other refs
                            are written in full, as refs/tags/v*.
                          items:
                            maxLength: 256
                            pattern: ^[^\s~^:?\[\\]+$
                            type: string
                          maxItems: 64
                          type: array
                          x-kubernetes-list-type: atomic
                        ref:
                          description: ref is a branch, tag or commit. The default
                            is the remote's default branch.
                          maxLength: 256
                          pattern: ^[^-\s]\S*$
                          type: string
                        secretName:
                          description: |-
                            secretName names a Secret with token, or username and password, or a GitHub
                            App's app-id and private-key, or ssh-privatekey and known_hosts.
                          maxLength: 253
                          pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                          type: string
                        submodules:
                          description: submodules says whether to clone the submodules
                            too. The default is true.
                          type: boolean
                        url:
                          description: url is where to clone from, over HTTPS or SSH.
                            Credentials go in secretName.
                          maxLength: 2048
                          pattern: ^[^-\s]\S*$
                          type: string
                          x-kubernetes-validations:
                          - message: 'must not hold credentials: use secretName'
                            rule: '!self.matches(''^https?://[^/]*@'')'
                          - message: must begin with https:// or ssh://, or have the
                              form git@host:path
                            rule: self.matches('^(https?|ssh|git|file)://|^/|^[^/]+:([^/]|/[^/])')
                      required:
                      - url
                      type: object
                    maxItems: 32
                    type: array
                    x-kubernetes-list-type: atomic
                  setup:
                    description: |-
                      setup lists shell commands that run in /workspace in every execution, after install
                      and before any turn. One that fails ends the run with Error.
                    items:
                      maxLength: 65536
                      type: string
                    maxItems: 64
                    type: array
                    x-kubernetes-list-type: atomic
                type: object
            type: object
            x-kubernetes-validations:
            - fieldPath: .approvals
              message: cannot be enforced on a command agent, except for push
              rule: '!(has(self.approvals) && has(self.approvals.require) && has(self.agent)
                && has(self.agent.command)) || self.approvals.require.all(name, name
                == ''push'')'
            - fieldPath: .model.provider
              message: must be Anthropic for ClaudeCode, OpenAI for Codex, and Google
                for Gemini
              rule: '!has(self.agent) || !has(self.agent.acp) || !has(self.agent.acp.preset)
                || !has(self.model) || self.agent.acp.preset in [''OpenCode'', self.model.provider
                == ''Anthropic'' ? ''ClaudeCode'' : self.model.provider == ''OpenAI''
                ? ''Codex'' : ''Gemini'']'
            - fieldPath: .model.api
              message: must be Responses for Codex
              rule: '!has(self.agent) || !has(self.agent.acp) || !has(self.agent.acp.preset)
                || self.agent.acp.preset != ''Codex'' || !has(self.model) || !has(self.model.api)
                || self.model.api == ''Responses'''
            - fieldPath: .model.platform
              message: 'is not for an ACP agent: leave model out, and configure the
                agent through env'
              rule: '!has(self.agent) || !has(self.agent.acp) || !has(self.model)
                || !has(self.model.platform)'
          status:
            description: status says whether runs can use the template.
            properties:
              conditions:
                description: conditions are Ready, for kstatus Stalled while the template
                  is invalid, and Warm if it has a pool.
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
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status reflects.
                format: int64
                minimum: 0
                type: integer
              warmPods:
                description: warmPods are the UIDs of the pool's pods. No other pod
                  counts as one, whatever its labels say.
                items:
                  description: |-
                    UID is a type that holds unique ID values, including UUIDs.  Because we
                    don't ONLY use UUIDs, this is an alias to string.  Being a type captures
                    intent and helps make sure that UIDs and names do not get conflated.
                  maxLength: 64
                  type: string
                maxItems: 400
                type: array
                x-kubernetes-list-type: atomic
              warmReady:
                description: warmReady is how many warm pods a run could take now.
                format: int32
                minimum: 0
                type: integer
            type: object
        type: object
    served: true
    storage: true
    subresources:
      status: {}
