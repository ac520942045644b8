package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// AgentBudget caps what the runs of its namespace may spend on models in a day or a month.
//
// +kubebuilder:object:root=true
// +kubebuilder:subresource:status
// +kubebuilder:resource:shortName=abudget,categories=agentrun-all
// +kubebuilder:printcolumn:name="Period",type=string,JSONPath=".spec.period"
// +kubebuilder:printcolumn:name="Tokens",type=integer,JSONPath=".status.usedTokens"
// +kubebuilder:printcolumn:name="Max tokens",type=integer,JSONPath=".spec.maxTokens"
// +kubebuilder:printcolumn:name="Cost",type=string,JSONPath=".status.usedCost"
// +kubebuilder:printcolumn:name="Max cost",type=string,JSONPath=".spec.maxCost"
// +kubebuilder:printcolumn:name="State",type=string,JSONPath=".status.state"
// +kubebuilder:printcolumn:name="Resets",type=string,JSONPath=".status.periodEnd"
// +kubebuilder:printcolumn:name="Uncounted",type=integer,JSONPath=".status.uncountedRuns",priority=1
type AgentBudget struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec sets the cap. An edit takes effect at once.
	// +required
	Spec AgentBudgetSpec `json:"spec"`

	// status says how much is used.
	// +optional
	// +kubebuilder:default={"observedGeneration":-1}
	Status AgentBudgetStatus `json:"status,omitzero"`
}

// AgentBudgetList is a list of AgentBudgets.
// +kubebuilder:object:root=true
type AgentBudgetList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentBudget `json:"items"`
}

// AgentBudgetSpec is a cap.
//
// +kubebuilder:validation:XValidation:rule="has(self.maxTokens) || has(self.maxCost)",message="needs maxTokens, maxCost or both"
type AgentBudgetSpec struct {
	// period is Day or Month. Each begins at midnight UTC.
	// +required
	Period BudgetPeriod `json:"period"`

	// maxTokens caps input and output tokens. Those read from a prompt cache don't count.
	// +optional
	// +kubebuilder:validation:Minimum=0
	// +kubebuilder:validation:Maximum=1000000000000000
	MaxTokens *int64 `json:"maxTokens,omitempty"`

	// maxCost caps the cost, by the AgentPriceList and in its currency. With it, no
	// run of the namespace may call a model that has no price.
	// +optional
	MaxCost Amount `json:"maxCost,omitempty"`
}

// BudgetPeriod is how long a budget lasts before it starts afresh.
// +kubebuilder:validation:Enum=Day;Month
type BudgetPeriod string

// The periods of a budget.
const (
	PeriodDay   BudgetPeriod = "Day"
	PeriodMonth BudgetPeriod = "Month"
)

// BudgetState is how much of a budget is used.
// +kubebuilder:validation:Enum=Available;NearlySpent;Spent
type BudgetState string

// The states of a budget.
const (
	BudgetAvailable   BudgetState = "Available"
	BudgetNearlySpent BudgetState = "NearlySpent"
	BudgetSpent       BudgetState = "Spent"
)

// AgentBudgetStatus says how much of a budget is used. It lags by a few seconds; the cap itself does not.
type AgentBudgetStatus struct {
	// observedGeneration is the generation of the spec that this status reflects.
	// +optional
	// +kubebuilder:validation:Minimum=-1
	ObservedGeneration int64 `json:"observedGeneration,omitempty"`

	// state is Available, NearlySpent from 80% of either maximum, or Spent.
	// +optional
	State BudgetState `json:"state,omitempty"`

	// message says in one line how much is used.
	// +optional
	// +kubebuilder:validation:MaxLength=1024
	Message string `json:"message,omitempty"`

	// periodEnd is when the budget starts afresh.
	// +optional
	PeriodEnd *metav1.Time `json:"periodEnd,omitempty"`

	// usedTokens counts the input and output tokens of this period.
	// +optional
	// +kubebuilder:validation:Minimum=0
	UsedTokens *int64 `json:"usedTokens,omitempty"`

	// usedCost is the cost of this period's calls to models that have a price. It is
	// absent if there were calls, and none had one.
	// +optional
	UsedCost Amount `json:"usedCost,omitempty"`

	// uncountedRuns is how many runs, unfinished or at work in this period, are not
	// bound: command agents, and ACP agents without spec.model. Any model that they
	// call is their own.
	// +optional
	// +kubebuilder:validation:Minimum=0
	UncountedRuns *int32 `json:"uncountedRuns,omitempty"`
}
