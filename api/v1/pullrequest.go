package v1

// PullRequest is a pull request that a run has opened, or works on.
type PullRequest struct {
	// url is the pull request's page.
	// +required
	// +kubebuilder:validation:MaxLength=1024
	URL string `json:"url"`

	// repository is the address of its repository.
	// +required
	// +kubebuilder:validation:MaxLength=512
	Repository string `json:"repository"`

	// number is its number there.
	// +required
	// +kubebuilder:validation:Minimum=1
	Number int64 `json:"number"`

	// state is Open, Merged or Closed. It is kept up to date only while a trigger follows the pull request.
	// +required
	State PullRequestState `json:"state"`

	// checks sums up the checks of its head commit: Pending, Passed, Failed or None.
	// +optional
	Checks ChecksState `json:"checks,omitempty"`

	// trigger names the AgentTrigger that follows it, if one does.
	// +optional
	// +kubebuilder:validation:MaxLength=63
	Trigger string `json:"trigger,omitempty"`
}

// MaxPullRequests is how many pull requests a run's status lists: the latest in each repository.
const MaxPullRequests = 32

// PullRequestState is where a pull request stands.
// +kubebuilder:validation:Enum=Open;Merged;Closed
type PullRequestState string

// The states of a pull request.
const (
	PullRequestOpen   PullRequestState = "Open"
	PullRequestMerged PullRequestState = "Merged"
	PullRequestClosed PullRequestState = "Closed"
)

// ChecksState sums up a commit's checks.
// +kubebuilder:validation:Enum=Pending;Passed;Failed;None
type ChecksState string

// What a commit's checks can come to.
const (
	ChecksPending ChecksState = "Pending"
	ChecksPassed  ChecksState = "Passed"
	ChecksFailed  ChecksState = "Failed"
	ChecksNone    ChecksState = "None"
)

// Subject is the issue or the pull request that a trigger started a run for.
type Subject struct {
	// Repository is the address of its repository.
	Repository string `json:"repository"`
	Number     int64  `json:"number"`
	// Branch is set for a pull request. The run works on it, and may push it.
	Branch string `json:"branch,omitempty"`
}
