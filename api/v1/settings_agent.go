package v1

// Argument is one word of a command line.
// +kubebuilder:validation:MaxLength=65536
type Argument string

// Agent picks the kind of agent.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.acp) && has(self.command))",message="takes acp or command, not both"
type Agent struct {
	// acp runs an agent that speaks the Agent Client Protocol, such as Claude Code.
	// +optional
	ACP *ACPAgent `json:"acp,omitempty"`

	// command is a program that is started once per turn in /workspace, with the
	// turn's inputs as a line of JSON on its standard input. $(VAR) is not expanded.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=256
	Command []Argument `json:"command,omitempty"`
}

// Model says which model to talk to, and how.
//
// +kubebuilder:validation:XValidation:rule="!has(self.api) || self.provider == 'OpenAI'",fieldPath=".api",message="applies to the provider OpenAI only"
// +kubebuilder:validation:XValidation:rule="!has(self.platform) || has(self.baseURL)",fieldPath=".baseURL",message="is required with platform"
// +kubebuilder:validation:XValidation:rule="!has(self.platform) || self.platform != 'Vertex' || self.provider == 'Anthropic'",fieldPath=".platform",message="Vertex serves the provider Anthropic only"
type Model struct {
	// provider is Anthropic, or OpenAI, which covers compatible servers such as vLLM.
	// An ACP agent may also use Google.
	// +required
	Provider ModelProvider `json:"provider"`

	// name is the model's name at the provider.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^\S(.*\S)?$`
	Name string `json:"name"`

	// baseURL replaces the provider's address, as its SDK understands it.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@\\\\s]+(/\\\\S*)?$')",message="must be an http or https URL without credentials"
	BaseURL string `json:"baseURL,omitempty"`

	// platform is the cloud that serves the model at baseURL, if it is not the
	// provider itself or a compatible server.
	// +optional
	Platform ModelPlatform `json:"platform,omitempty"`

	// apiKeySecretRef selects the API key. The agent's commands cannot read it.
	// +optional
	APIKeySecretRef *SecretKey `json:"apiKeySecretRef,omitempty"`

	// headers are sent with each request to the model. One named Authorization takes
	// the place of the key's.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Headers []NamedValue `json:"headers,omitempty"`

	// api picks one of OpenAI's APIs. The default is Responses, or ChatCompletions
	// if baseURL is set without a platform and the agent is not Codex.
	// +optional
	API OpenAIAPI `json:"api,omitempty"`

	// maxOutputTokens bounds one answer of the model.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	MaxOutputTokens int32 `json:"maxOutputTokens,omitempty"`

	// contextWindowTokens is the size of the model's context window. The
	// conversation is compacted before it fills.
	// +optional
	// +kubebuilder:validation:Minimum=1000
	// +kubebuilder:validation:Maximum=100000000
	ContextWindowTokens int32 `json:"contextWindowTokens,omitempty"`
}

// ModelProvider names a family of model APIs.
// +kubebuilder:validation:Enum=Anthropic;OpenAI;Google
type ModelProvider string

// The model providers.
const (
	ProviderAnthropic ModelProvider = "Anthropic"
	ProviderOpenAI    ModelProvider = "OpenAI"
	ProviderGoogle    ModelProvider = "Google"
)

// ModelPlatform names a cloud that serves providers' models.
// +kubebuilder:validation:Enum=Bedrock;Vertex;Azure
type ModelPlatform string

// The cloud platforms.
const (
	PlatformBedrock ModelPlatform = "Bedrock"
	PlatformVertex  ModelPlatform = "Vertex"
	PlatformAzure   ModelPlatform = "Azure"
)

// OpenAIAPI names one of OpenAI's APIs.
// +kubebuilder:validation:Enum=Responses;ChatCompletions
type OpenAIAPI string

// OpenAI's APIs.
const (
	APIResponses       OpenAIAPI = "Responses"
	APIChatCompletions OpenAIAPI = "ChatCompletions"
)

// SecretKey selects a value of a Secret in the run's namespace.
type SecretKey struct {
	// name of the Secret.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	Name string `json:"name"`

	// key in the Secret.
	// +required
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Key string `json:"key"`
}

// MCPServer is a Model Context Protocol server whose tools the agent gets.
//
// +kubebuilder:validation:XValidation:rule="has(self.url) != has(self.command)",message="needs either url or command"
// +kubebuilder:validation:XValidation:rule="!has(self.headers) || has(self.url)",fieldPath=".headers",message="needs url"
// +kubebuilder:validation:XValidation:rule="!has(self.env) || has(self.command)",fieldPath=".env",message="needs command"
type MCPServer struct {
	// name starts the names of the server's tools.
	// +required
	// +kubebuilder:validation:MaxLength=32
	// +kubebuilder:validation:Pattern=`^[a-zA-Z0-9][-_a-zA-Z0-9]*$`
	Name string `json:"name"`

	// url reaches the server over streamable HTTP.
	// +optional
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:XValidation:rule="self.matches('^https?://[^/@\\\\s]+(/\\\\S*)?$')",message="must be an http or https URL without credentials"
	URL string `json:"url,omitempty"`

	// headers are sent with each request to url.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Headers []NamedValue `json:"headers,omitempty"`

	// command starts the server in the pod, to talk over standard input and output.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	Command []Argument `json:"command,omitempty"`

	// env sets variables for command alone.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=32
	Env []NamedValue `json:"env,omitempty"`

	// tools lists the tools that the agent gets, by the server's own names for them.
	// In a name, * stands for any text. The default is all.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	Tools []string `json:"tools,omitempty"`

	// excludeTools lists tools that the agent does not get, even if tools names them.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=128
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=128
	ExcludeTools []string `json:"excludeTools,omitempty"`
}

// NamedValue is a header or a variable.
//
// +kubebuilder:validation:XValidation:rule="!(has(self.value) && has(self.valueFrom))",message="takes value or valueFrom, not both"
type NamedValue struct {
	// name of the header or variable.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[-._a-zA-Z0-9]+$`
	Name string `json:"name"`

	// value is the value itself.
	// +optional
	// +kubebuilder:validation:MaxLength=8192
	Value string `json:"value,omitempty"`

	// valueFrom takes the value from a Secret.
	// +optional
	ValueFrom *ValueSource `json:"valueFrom,omitempty"`
}

// ValueSource says where a value is kept.
type ValueSource struct {
	// secretKeyRef selects the value.
	// +required
	SecretKeyRef SecretKey `json:"secretKeyRef"`
}

// Approvals makes tool calls wait for a user.
type Approvals struct {
	// require lists the tools that need approval. In a name, * stands for any text.
	// The name push stands for every git push and pull request. Where shell needs
	// approval, so does push.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=128
	// +kubebuilder:validation:items:Pattern=`^[-_.*?a-zA-Z0-9]+$`
	Require []string `json:"require,omitzero"`

	// exceptCommands lists the commands that shell runs without approval, such as
	// "go test *". A * at the end stands for any further arguments, and elsewhere for
	// any text within one. A line runs unasked only if all of it is plainly on the list.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=256
	// +kubebuilder:validation:items:MaxLength=512
	// +kubebuilder:validation:items:Pattern=`^\s*[^\s*;&|<>$'"()\\]+(\s[^;&|<>$'"()\\]*)?$`
	ExceptCommands []string `json:"exceptCommands,omitzero"`
}
