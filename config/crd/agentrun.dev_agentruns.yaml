---
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  annotations:
    controller-gen.kubebuilder.io/version: v0.23.0
  name: agentruns.agentrun.dev
spec:
  group: agentrun.dev
  names:
    categories:
    - agentrun-all
    kind: AgentRun
    listKind: AgentRunList
    plural: agentruns
    shortNames:
    - arun
    singular: agentrun
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.phase
      name: Phase
      type: string
    - jsonPath: .status.treePhase
      name: Tree
      type: string
    - jsonPath: .status.childrenDone
      name: Children
      type: string
    - jsonPath: .status.watchdogDeadline
      name: Watchdog
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .spec.parent
      name: Parent
      priority: 1
      type: string
    - jsonPath: .status.execution.podName
      name: Pod
      priority: 1
      type: string
    - jsonPath: .status.usage.totalTokens
      name: Tokens
      priority: 1
      type: integer
    - jsonPath: .status.usage.cost
      name: Cost
      priority: 1
      type: string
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
          AgentRun is one conversation with an agent. It can wait for events without
          ending, and it outlives its pods.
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
            default: {}
            description: spec says what to run. Only cancel, limits and ttlSecondsAfterDone
              may be edited.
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
              cancel:
                description: |-
                  cancel stops this run (Self), or this run and all its descendants (Tree).
                  Nothing restarts them until it is unset and a new message comes.
                enum:
                - Self
                - Tree
                type: string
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
              files:
                description: files go to the agent with the prompt.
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
              handoff:
                description: |-
                  handoff starts this run from a copy of another conversation and its files.
                  Without a prompt, the handoff supplies one if there is work to go on with.
                properties:
                  fromRun:
                    description: |-
                      fromRun names an AgentRun in the same namespace, whose transcript and files are
                      copied as they stand. It takes the right to get that run's transcript and snapshot.
                    maxLength: 63
                    pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                    type: string
                  upload:
                    description: |-
                      upload is the id of a session that "kubectl agentrun handoff" has uploaded to
                      this namespace. It serves one run, and expires after an hour.
                    maxLength: 63
                    pattern: ^[-a-z0-9]+$
                    type: string
                type: object
                x-kubernetes-validations:
                - message: exactly one of the fields in [fromRun upload] must be set
                  rule: (has(self.fromRun)?1:0)+(has(self.upload)?1:0) == 1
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
              outputSchema:
                description: |-
                  outputSchema is a JSON Schema of up to 32 KiB. With it, the run succeeds only
                  with an output that matches, which then stands in status.output.
                type: object
                x-kubernetes-preserve-unknown-fields: true
              parent:
                description: |-
                  parent makes this run a child of the named run in the same namespace. It
                  inherits that run's settings, reports its endings to it, and is deleted with it.
                maxLength: 63
                pattern: ^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$
                type: string
              podTemplate:
                description: |-
                  podTemplate, with metadata and spec, is merged over the operator's pod as a
                  strategic merge patch. The worker's container is named "agent".
                type: object
                x-kubernetes-preserve-unknown-fields: true
              prompt:
                description: |-
                  prompt is the first turn's input, up to 128 KiB. Without one, or with only
                  white space, the run sets up and its first message starts its first turn.
                maxLength: 131072
                type: string
                x-kubernetes-validations:
                - message: may not be more than 131072 bytes
                  rule: size(bytes(self)) <= 131072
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
              templateName:
                description: |-
                  templateName names the AgentTemplate that supplies the settings that this run
                  leaves out. Without it a root uses the template "default", if there is one.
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
            - fieldPath: .handoff
              message: 'cannot be combined with parent: a child starts from its parent''s
                files'
              rule: '!has(self.handoff) || !has(self.parent)'
            - fieldPath: .files
              message: needs a prompt that says what to do with them
              rule: '!has(self.files) || has(self.prompt) && self.prompt.trim() !=
                ""'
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
            - messageExpression: '((has(self.agent) ? has(oldSelf.agent) && self.agent
                == oldSelf.agent : !has(oldSelf.agent)) ? '''' : ''spec.agent: cannot
                be changed. '') + ((has(self.approvals) ? has(oldSelf.approvals) &&
                self.approvals == oldSelf.approvals : !has(oldSelf.approvals)) ? ''''
                : ''spec.approvals: cannot be changed. '') + ((has(self.env) ? has(oldSelf.env)
                && self.env == oldSelf.env : !has(oldSelf.env)) ? '''' : ''spec.env:
                cannot be changed. '') + ((has(self.envFrom) ? has(oldSelf.envFrom)
                && self.envFrom == oldSelf.envFrom : !has(oldSelf.envFrom)) ? ''''
                : ''spec.envFrom: cannot be changed. '') + ((has(self.files) ? has(oldSelf.files)
                && self.files == oldSelf.files : !has(oldSelf.files)) ? '''' : ''spec.files:
                cannot be changed. '') + ((has(self.handoff) ? has(oldSelf.handoff)
                && self.handoff == oldSelf.handoff : !has(oldSelf.handoff)) ? ''''
                : ''spec.handoff: cannot be changed. '') + ((has(self.idleOnCompleteSeconds)
                ? has(oldSelf.idleOnCompleteSeconds) && self.idleOnCompleteSeconds
                == oldSelf.idleOnCompleteSeconds : !has(oldSelf.idleOnCompleteSeconds))
                ? '''' : ''spec.idleOnCompleteSeconds: cannot be changed. '') + ((has(self.image)
                ? has(oldSelf.image) && self.image == oldSelf.image : !has(oldSelf.image))
                ? '''' : ''spec.image: cannot be changed. '') + ((has(self.instructions)
                ? has(oldSelf.instructions) && self.instructions == oldSelf.instructions
                : !has(oldSelf.instructions)) ? '''' : ''spec.instructions: cannot
                be changed. '') + ((has(self.mcpServers) ? has(oldSelf.mcpServers)
                && self.mcpServers == oldSelf.mcpServers : !has(oldSelf.mcpServers))
                ? '''' : ''spec.mcpServers: cannot be changed. '') + ((has(self.model)
                ? has(oldSelf.model) && self.model == oldSelf.model : !has(oldSelf.model))
                ? '''' : ''spec.model: cannot be changed. '') + ((has(self.network)
                ? has(oldSelf.network) && self.network == oldSelf.network : !has(oldSelf.network))
                ? '''' : ''spec.network: cannot be changed. '') + ((has(self.onWorkerLoss)
                ? has(oldSelf.onWorkerLoss) && self.onWorkerLoss == oldSelf.onWorkerLoss
                : !has(oldSelf.onWorkerLoss)) ? '''' : ''spec.onWorkerLoss: cannot
                be changed. '') + ((has(self.outputSchema) ? has(oldSelf.outputSchema)
                && self.outputSchema == oldSelf.outputSchema : !has(oldSelf.outputSchema))
                ? '''' : ''spec.outputSchema: cannot be changed. '') + ((has(self.parent)
                ? has(oldSelf.parent) && self.parent == oldSelf.parent : !has(oldSelf.parent))
                ? '''' : ''spec.parent: cannot be changed. '') + ((has(self.podTemplate)
                ? has(oldSelf.podTemplate) && self.podTemplate == oldSelf.podTemplate
                : !has(oldSelf.podTemplate)) ? '''' : ''spec.podTemplate: cannot be
                changed. '') + ((has(self.prompt) ? has(oldSelf.prompt) && self.prompt
                == oldSelf.prompt : !has(oldSelf.prompt)) ? '''' : ''spec.prompt:
                cannot be changed. '') + ((has(self.resources) ? has(oldSelf.resources)
                && self.resources == oldSelf.resources : !has(oldSelf.resources))
                ? '''' : ''spec.resources: cannot be changed. '') + ((has(self.serviceAccountName)
                ? has(oldSelf.serviceAccountName) && self.serviceAccountName == oldSelf.serviceAccountName
                : !has(oldSelf.serviceAccountName)) ? '''' : ''spec.serviceAccountName:
                cannot be changed. '') + ((has(self.templateName) ? has(oldSelf.templateName)
                && self.templateName == oldSelf.templateName : !has(oldSelf.templateName))
                ? '''' : ''spec.templateName: cannot be changed. '') + ((has(self.wait)
                ? has(oldSelf.wait) && self.wait == oldSelf.wait : !has(oldSelf.wait))
                ? '''' : ''spec.wait: cannot be changed. '') + ((has(self.workspace)
                ? has(oldSelf.workspace) && self.workspace == oldSelf.workspace :
                !has(oldSelf.workspace)) ? '''' : ''spec.workspace: cannot be changed.
                '') + ''Create a new run'''
              rule: 'self == oldSelf || (has(self.agent) ? has(oldSelf.agent) && self.agent
                == oldSelf.agent : !has(oldSelf.agent)) && (has(self.approvals) ?
                has(oldSelf.approvals) && self.approvals == oldSelf.approvals : !has(oldSelf.approvals))
                && (has(self.env) ? has(oldSelf.env) && self.env == oldSelf.env :
                !has(oldSelf.env)) && (has(self.envFrom) ? has(oldSelf.envFrom) &&
                self.envFrom == oldSelf.envFrom : !has(oldSelf.envFrom)) && (has(self.files)
                ? has(oldSelf.files) && self.files == oldSelf.files : !has(oldSelf.files))
                && (has(self.handoff) ? has(oldSelf.handoff) && self.handoff == oldSelf.handoff
                : !has(oldSelf.handoff)) && (has(self.idleOnCompleteSeconds) ? has(oldSelf.idleOnCompleteSeconds)
                && self.idleOnCompleteSeconds == oldSelf.idleOnCompleteSeconds : !has(oldSelf.idleOnCompleteSeconds))
                && (has(self.image) ? has(oldSelf.image) && self.image == oldSelf.image
                : !has(oldSelf.image)) && (has(self.instructions) ? has(oldSelf.instructions)
                && self.instructions == oldSelf.instructions : !has(oldSelf.instructions))
                && (has(self.mcpServers) ? has(oldSelf.mcpServers) && self.mcpServers
                == oldSelf.mcpServers : !has(oldSelf.mcpServers)) && (has(self.model)
                ? has(oldSelf.model) && self.model == oldSelf.model : !has(oldSelf.model))
                && (has(self.network) ? has(oldSelf.network) && self.network == oldSelf.network
                : !has(oldSelf.network)) && (has(self.onWorkerLoss) ? has(oldSelf.onWorkerLoss)
                && self.onWorkerLoss == oldSelf.onWorkerLoss : !has(oldSelf.onWorkerLoss))
                && (has(self.outputSchema) ? has(oldSelf.outputSchema) && self.outputSchema
                == oldSelf.outputSchema : !has(oldSelf.outputSchema)) && (has(self.parent)
                ? has(oldSelf.parent) && self.parent == oldSelf.parent : !has(oldSelf.parent))
                && (has(self.podTemplate) ? has(oldSelf.podTemplate) && self.podTemplate
                == oldSelf.podTemplate : !has(oldSelf.podTemplate)) && (has(self.prompt)
                ? has(oldSelf.prompt) && self.prompt == oldSelf.prompt : !has(oldSelf.prompt))
                && (has(self.resources) ? has(oldSelf.resources) && self.resources
                == oldSelf.resources : !has(oldSelf.resources)) && (has(self.serviceAccountName)
                ? has(oldSelf.serviceAccountName) && self.serviceAccountName == oldSelf.serviceAccountName
                : !has(oldSelf.serviceAccountName)) && (has(self.templateName) ? has(oldSelf.templateName)
                && self.templateName == oldSelf.templateName : !has(oldSelf.templateName))
                && (has(self.wait) ? has(oldSelf.wait) && self.wait == oldSelf.wait
                : !has(oldSelf.wait)) && (has(self.workspace) ? has(oldSelf.workspace)
                && self.workspace == oldSelf.workspace : !has(oldSelf.workspace))'
          status:
            default:
              observedGeneration: -1
            description: status says where the run stands.
            properties:
              activity:
                description: activity is what a working run has been at for long,
                  such as a command.
                maxLength: 1024
                type: string
              blockedAction:
                description: blockedAction is what a Blocked run needs.
                properties:
                  id:
                    description: id is what an approval or an answer names.
                    maxLength: 256
                    type: string
                  kind:
                    description: kind is Question, which a message answers, Approval
                      or Budget.
                    enum:
                    - Question
                    - Approval
                    - Budget
                    type: string
                  text:
                    description: text is the question, or the exact call.
                    maxLength: 16384
                    type: string
                required:
                - id
                - kind
                type: object
              children:
                description: children lists the children in the order that they came.
                items:
                  description: Child is what a parent knows of one child.
                  properties:
                    done:
                      description: done is true while the child is done.
                      type: boolean
                    heard:
                      description: heard is the number of the child's last ending
                        that is in the parent's inbox.
                      format: int32
                      minimum: 0
                      type: integer
                    name:
                      description: name of the child's AgentRun.
                      maxLength: 63
                      type: string
                    queued:
                      description: queued is true while limits.maxActiveChildren keeps
                        the child from starting.
                      type: boolean
                    restoring:
                      description: restoring is true from the parent's restore until
                        the child is restored too.
                      type: boolean
                    uid:
                      description: uid of that AgentRun, or its first one if it was
                        restored. It is empty from the spawn until the child is seen.
                      maxLength: 64
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 2000
                type: array
                x-kubernetes-list-type: atomic
              childrenDone:
                description: childrenDone counts the children, as done/all.
                maxLength: 16
                type: string
              conditions:
                description: |-
                  conditions are SetupComplete, Done, TreeDone, Succeeded and Kept, and for kstatus
                  Reconciling and Stalled.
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
              execution:
                description: execution is the latest worker pod.
                properties:
                  coldStart:
                    description: coldStart says why a run whose template has a warm
                      pool gets a new pod.
                    maxLength: 1024
                    type: string
                  crashes:
                    description: crashes counts the workers that have crashed in a
                      row.
                    format: int32
                    minimum: 0
                    type: integer
                  keptUntil:
                    description: keptUntil is the request in the annotation agentrun.dev/keep-pod-until
                      that this pod is kept for.
                    maxLength: 64
                    type: string
                  loss:
                    description: loss says how the worker was lost or, until it ends,
                      how the one before it was.
                    maxLength: 1024
                    type: string
                  number:
                    description: number counts the run's executions from 1.
                    format: int32
                    minimum: 1
                    type: integer
                  podName:
                    description: podName is the pod's name.
                    maxLength: 63
                    type: string
                  podUID:
                    description: podUID is the pod's UID, once it has been seen.
                    maxLength: 64
                    type: string
                  since:
                    description: since is when the execution started, became ready
                      or ended.
                    format: date-time
                    type: string
                  state:
                    description: state is where the worker stands.
                    enum:
                    - Starting
                    - Running
                    - Hibernating
                    - Ended
                    type: string
                  storing:
                    description: storing is set while the worker of a turn that was
                      stopped, as by a cancel, stores its files.
                    type: boolean
                  warm:
                    description: warm is set if the pod is from a template's warm
                      pool.
                    type: boolean
                required:
                - number
                - podName
                - since
                - state
                type: object
              handoff:
                description: handoff is set once the run has its copy of the conversation
                  that it took over.
                properties:
                  emptyPrompt:
                    description: emptyPrompt is true if the user gave no prompt.
                    type: boolean
                  injectionPath:
                    description: injectionPath says which prompt the handoff supplied,
                      if any.
                    enum:
                    - None
                    - Continue
                    - SnapshotRehydration
                    type: string
                  workspaceChanges:
                    description: workspaceChanges is true if the source had changed
                      its files.
                    type: boolean
                required:
                - emptyPrompt
                - injectionPath
                - workspaceChanges
                type: object
              initialPrompt:
                description: initialPrompt is the prompt that a handoff supplied,
                  if it did.
                maxLength: 256
                type: string
              lastResume:
                description: lastResume says what began the latest turn.
                properties:
                  cause:
                    description: cause is the kind of input.
                    enum:
                    - UserInput
                    - Message
                    - Lifecycle
                    - Watchdog
                    type: string
                  from:
                    description: from names the run that sent it, if one did.
                    maxLength: 63
                    type: string
                required:
                - cause
                type: object
              ledger:
                description: ledger is the operator's own record of what was delivered
                  and stored.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              message:
                description: message explains the phase in one line. In a wait it
                  names the children at work.
                maxLength: 1024
                type: string
              notification:
                description: notification is the one thing, if any, that a person
                  should hear of this run.
                properties:
                  kind:
                    description: kind is what it is about.
                    enum:
                    - Success
                    - Error
                    - Blocked
                    - Cancelled
                    - CannotStart
                    type: string
                  message:
                    description: message is one line for a person.
                    maxLength: 1024
                    type: string
                  time:
                    description: time is when it arose.
                    format: date-time
                    type: string
                required:
                - kind
                - time
                type: object
              observedGeneration:
                description: observedGeneration is the generation of the spec that
                  this status reflects.
                format: int64
                minimum: -1
                type: integer
              obstacle:
                description: |-
                  obstacle is what keeps the run from starting or going on. It clears by itself
                  once the cause is mended.
                properties:
                  announced:
                    description: announced is true once the run has notified of it,
                      after a minute.
                    type: boolean
                  message:
                    description: message names the fault.
                    maxLength: 1024
                    type: string
                  reason:
                    description: reason is one word for the fault.
                    maxLength: 64
                    type: string
                  since:
                    description: since is when the run was first held up.
                    format: date-time
                    type: string
                required:
                - message
                - reason
                - since
                type: object
              output:
                description: output is the JSON value, of up to 32 KiB, that a successful
                  run gave for spec.outputSchema.
                x-kubernetes-preserve-unknown-fields: true
              phase:
                description: phase is where the run stands. Success, Error and Cancelled
                  are done.
                enum:
                - Pending
                - InProgress
                - WaitingForEvents
                - Blocked
                - Success
                - Error
                - Cancelled
                type: string
              pullRequests:
                description: 'pullRequests are those that the run has opened or works
                  on: the latest in each repository.'
                items:
                  description: PullRequest is a pull request that a run has opened,
                    or works on.
                  properties:
                    checks:
                      description: 'checks sums up the checks of its head commit:
                        Pending, Passed, Failed or None.'
                      enum:
                      - Pending
                      - Passed
                      - Failed
                      - None
                      type: string
                    number:
                      description: number is its number there.
                      format: int64
                      minimum: 1
                      type: integer
                    repository:
                      description: repository is the address of its repository.
                      maxLength: 512
                      type: string
                    state:
                      description: state is Open, Merged or Closed. It is kept up
                        to date only while a trigger follows the pull request.
                      enum:
                      - Open
                      - Merged
                      - Closed
                      type: string
                    trigger:
                      description: trigger names the AgentTrigger that follows it,
                        if one does.
                      maxLength: 63
                      type: string
                    url:
                      description: url is the pull request's page.
                      maxLength: 1024
                      type: string
                  required:
                  - number
                  - repository
                  - state
                  - url
                  type: object
                maxItems: 32
                type: array
                x-kubernetes-list-type: atomic
              reason:
                description: reason is one word for why the run is in its phase, or
                  what holds it up.
                maxLength: 64
                type: string
              result:
                description: result is the summary of a run that is done, cut to 16
                  KiB. The transcript holds all of it.
                maxLength: 16384
                type: string
              settings:
                description: |-
                  settings are the run's settings, merged once with its template's or parent's.
                  The run's own limits and ttlSecondsAfterDone stay in spec, where they can be edited.
                type: object
                x-kubernetes-map-type: atomic
                x-kubernetes-preserve-unknown-fields: true
              startTime:
                description: startTime is when the run's settings were resolved.
                format: date-time
                type: string
              taskState:
                description: taskState is the coarse view for outside systems. A waiting
                  run is IN_PROGRESS.
                enum:
                - PENDING
                - IN_PROGRESS
                - BLOCKED
                - SUCCEEDED
                - FAILED
                - CANCELLED
                type: string
              treePhase:
                description: treePhase sums up the run and all its descendants.
                enum:
                - Pending
                - InProgress
                - WaitingForEvents
                - Blocked
                - Success
                - Error
                - Cancelled
                type: string
              treeUsage:
                description: |-
                  treeUsage is what this run and its descendants had used at the latest change
                  of this status. It is set only for a run that has had children.
                properties:
                  cacheReadTokens:
                    description: cacheReadTokens counts the tokens read from a prompt
                      cache.
                    format: int64
                    minimum: 0
                    type: integer
                  cacheWriteTokens:
                    description: cacheWriteTokens counts those of inputTokens that
                      were written to a prompt cache.
                    format: int64
                    minimum: 0
                    type: integer
                  cost:
                    description: cost is what the tokens came to by the AgentPriceList.
                      It is absent if the model has no price.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number such as "0.42", with no sign, currency
                        or comma, and at most 9 digits on each side of the point
                      rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
                  inputTokens:
                    description: inputTokens counts input tokens, without those read
                      from a prompt cache.
                    format: int64
                    minimum: 0
                    type: integer
                  messagesSent:
                    description: messagesSent counts the agent's messages.
                    format: int64
                    minimum: 0
                    type: integer
                  modelCalls:
                    description: modelCalls counts the model's answers.
                    format: int64
                    minimum: 0
                    type: integer
                  outputTokens:
                    description: outputTokens counts output tokens.
                    format: int64
                    minimum: 0
                    type: integer
                  totalTokens:
                    description: totalTokens is inputTokens plus outputTokens, which
                      is what limits.maxTreeTokens counts.
                    format: int64
                    minimum: 0
                    type: integer
                  turns:
                    description: turns counts the turns begun.
                    format: int64
                    minimum: 0
                    type: integer
                  workingSeconds:
                    description: workingSeconds is the time InProgress, over the turns
                      that have ended.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              turn:
                description: turn is the latest turn.
                properties:
                  inputsThrough:
                    description: inputsThrough is the number of the last input that
                      the turn begins with.
                    format: int64
                    minimum: 1
                    type: integer
                  number:
                    description: number counts the run's turns from 1.
                    format: int32
                    minimum: 1
                    type: integer
                  paused:
                    description: |-
                      paused is set while the turn's time does not count as working time: no worker is
                      ready, or the store holds the worker up.
                    type: boolean
                  since:
                    description: since is when the run went InProgress for this turn,
                      or when paused last changed.
                    format: date-time
                    type: string
                  state:
                    description: state is where the turn stands.
                    enum:
                    - Due
                    - Taken
                    - Interrupted
                    - Ended
                    type: string
                required:
                - inputsThrough
                - number
                - since
                - state
                type: object
              usage:
                description: usage is what this run has used.
                properties:
                  cacheReadTokens:
                    description: cacheReadTokens counts the tokens read from a prompt
                      cache.
                    format: int64
                    minimum: 0
                    type: integer
                  cacheWriteTokens:
                    description: cacheWriteTokens counts those of inputTokens that
                      were written to a prompt cache.
                    format: int64
                    minimum: 0
                    type: integer
                  cost:
                    description: cost is what the tokens came to by the AgentPriceList.
                      It is absent if the model has no price.
                    maxLength: 24
                    type: string
                    x-kubernetes-validations:
                    - message: must be a number such as "0.42", with no sign, currency
                        or comma, and at most 9 digits on each side of the point
                      rule: self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')
                  inputTokens:
                    description: inputTokens counts input tokens, without those read
                      from a prompt cache.
                    format: int64
                    minimum: 0
                    type: integer
                  messagesSent:
                    description: messagesSent counts the agent's messages.
                    format: int64
                    minimum: 0
                    type: integer
                  modelCalls:
                    description: modelCalls counts the model's answers.
                    format: int64
                    minimum: 0
                    type: integer
                  outputTokens:
                    description: outputTokens counts output tokens.
                    format: int64
                    minimum: 0
                    type: integer
                  totalTokens:
                    description: totalTokens is inputTokens plus outputTokens, which
                      is what limits.maxTreeTokens counts.
                    format: int64
                    minimum: 0
                    type: integer
                  turns:
                    description: turns counts the turns begun.
                    format: int64
                    minimum: 0
                    type: integer
                  workingSeconds:
                    description: workingSeconds is the time InProgress, over the turns
                      that have ended.
                    format: int64
                    minimum: 0
                    type: integer
                type: object
              user:
                description: |-
                  user is the annotation agentrun.dev/user as the operator first saw it. From this it
                  is put back if a kubectl replace drops it.
                maxLength: 1024
                type: string
              wait:
                description: wait describes the current wait.
                properties:
                  id:
                    description: id is the id of the open wait_for_events call.
                    maxLength: 256
                    type: string
                  since:
                    description: since is when the wait began.
                    format: date-time
                    type: string
                  untilAllChildren:
                    description: untilAllChildren holds children's successes back
                      until all their trees are done.
                    type: boolean
                required:
                - id
                - since
                type: object
              watchdogDeadline:
                description: watchdogDeadline is when the wait ends if no event comes.
                  It is set only in a wait.
                format: date-time
                type: string
            type: object
            x-kubernetes-map-type: atomic
        type: object
        x-kubernetes-validations:
        - message: metadata.name must be no more than 63 characters
          rule: size(self.metadata.name) <= 63
    selectableFields:
    - jsonPath: .status.phase
    - jsonPath: .spec.parent
    served: true
    storage: true
    subresources:
      status: {}
