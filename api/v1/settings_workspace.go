package v1

// Workspace says how to fill /workspace.
type Workspace struct {
	// repositories are cloned before the first turn.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=32
	Repositories []Repository `json:"repositories,omitzero"`

	// install runs once on a fresh clone. Children, later pods and later runs of the
	// namespace get what it made, without running it.
	// +optional
	Install *Install `json:"install,omitempty"`

	// setup lists shell commands that run in /workspace in every execution, after install
	// and before any turn. One that fails ends the run with Error.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=65536
	Setup []string `json:"setup,omitzero"`

	// gitIdentity is the author of the agent's commits.
	// +optional
	GitIdentity *GitIdentity `json:"gitIdentity,omitempty"`
}

// Install installs a workspace's dependencies.
type Install struct {
	// run lists shell commands that run in /workspace. One that fails ends the run with Error.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=65536
	Run []string `json:"run"`

	// keyFiles lists patterns under /workspace of the files that the outcome depends on, such
	// as lock files. * stands for any part of a name, and ** for any folders. Each must match a file.
	// +required
	// +listType=atomic
	// +kubebuilder:validation:MinItems=1
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MinLength=1
	// +kubebuilder:validation:items:MaxLength=256
	KeyFiles []string `json:"keyFiles"`
}

// Repository is a git repository in the workspace.
type Repository struct {
	// url is where to clone from, over HTTPS or SSH. Credentials go in secretName.
	// +required
	// +kubebuilder:validation:MaxLength=2048
	// +kubebuilder:validation:Pattern=`^[^-\s]\S*$`
	// +kubebuilder:validation:XValidation:rule="!self.matches('^https?://[^/]*@')",message="must not hold credentials: use secretName"
	// +kubebuilder:validation:XValidation:rule="self.matches('^(https?|ssh|git|file)://|^/|^[^/]+:([^/]|/[^/])')",message="must begin with https:// or ssh://, or have the form git@host:path"
	URL string `json:"url"`

	// ref is a branch, tag or commit. The default is the remote's default branch.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^[^-\s]\S*$`
	Ref string `json:"ref,omitempty"`

	// path is the folder under /workspace. The default is the last part of url.
	// +optional
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:XValidation:rule="!self.matches('^/|(^|/)[.][.](/|$)')",message="must be a relative path that stays inside /workspace"
	Path string `json:"path,omitempty"`

	// depth, if set, clones only ref, with this many commits of its history.
	// +optional
	// +kubebuilder:validation:Minimum=1
	// +kubebuilder:validation:Maximum=1000000
	Depth *int32 `json:"depth,omitempty"`

	// submodules says whether to clone the submodules too. The default is true.
	// +optional
	Submodules *bool `json:"submodules,omitempty"`

	// push lists the branches that the agent may push, beyond agentrun/<run name>
	// and its descendants' branches. A * stands for any text. Tags and other refs
	// are written in full, as refs/tags/v*.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=256
	// +kubebuilder:validation:items:Pattern=`^[^\s~^:?\[\\]+$`
	Push []string `json:"push,omitempty"`

	// fetch lists the URLs of further repositories on the same host that the
	// credential may read, such as private modules. In the path, * stands for any text.
	// +optional
	// +listType=atomic
	// +kubebuilder:validation:MaxItems=64
	// +kubebuilder:validation:items:MaxLength=2048
	// +kubebuilder:validation:items:Pattern=`^(https?://[^\s/@*]+/|ssh://[^\s/*]+/|[^\s/:@*]+@[^\s/*]+:)\S+$`
	Fetch []string `json:"fetch,omitempty"`

	// secretName names a Secret with token, or username and password, or a GitHub
	// App's app-id and private-key, or ssh-privatekey and known_hosts.
	// +optional
	// +kubebuilder:validation:MaxLength=253
	// +kubebuilder:validation:Pattern=`^[a-z0-9]([-.a-z0-9]*[a-z0-9])?$`
	SecretName string `json:"secretName,omitempty"`

	// forge is GitHub, GitLab or Gitea, for pull requests and comments. It is known without
	// this for github.com, gitlab.com, codeberg.org and a repository that a trigger watches.
	// +optional
	Forge ForgeType `json:"forge,omitempty"`
}

// GitIdentity is the author of commits.
type GitIdentity struct {
	// name of the author.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Name string `json:"name"`

	// email of the author.
	// +required
	// +kubebuilder:validation:MinLength=1
	// +kubebuilder:validation:MaxLength=256
	Email string `json:"email"`
}
