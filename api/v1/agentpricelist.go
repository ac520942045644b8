package v1

import metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

// PriceListName is the name of the cluster's one AgentPriceList.
const PriceListName = "default"

// AgentPriceList says what models cost, for the whole cluster. An edit prices later
// calls, and leaves earlier ones as they were.
//
// +kubebuilder:object:root=true
// +kubebuilder:resource:scope=Cluster
// +kubebuilder:validation:XValidation:rule="self.metadata.name == 'default'",message="metadata.name must be default: a cluster has one price list"
type AgentPriceList struct {
	metav1.TypeMeta `json:",inline"`
	// +optional
	metav1.ObjectMeta `json:"metadata,omitzero"`

	// spec holds the prices.
	// +required
	Spec AgentPriceListSpec `json:"spec"`
}

// AgentPriceListList is a list of AgentPriceLists.
// +kubebuilder:object:root=true
type AgentPriceListList struct {
	metav1.TypeMeta `json:",inline"`
	metav1.ListMeta `json:"metadata,omitzero"`
	Items           []AgentPriceList `json:"items"`
}

// AgentPriceListSpec holds prices, all in one currency of the administrator's choice.
type AgentPriceListSpec struct {
	// models are the prices of a million tokens, by model.
	// +optional
	// +listType=map
	// +listMapKey=name
	// +kubebuilder:validation:MaxItems=1000
	Models []ModelPrice `json:"models,omitempty"`
}

// ModelPrice is what a million tokens of one model cost.
type ModelPrice struct {
	// name is exactly what runs give as model.name.
	// +required
	// +kubebuilder:validation:MaxLength=256
	// +kubebuilder:validation:Pattern=`^\S+$`
	Name string `json:"name"`

	// input is the price of a million input tokens.
	// +required
	Input Amount `json:"input"`

	// output is the price of a million output tokens.
	// +required
	Output Amount `json:"output"`

	// cacheRead is the price of a million tokens read from a prompt cache. The default is input.
	// +optional
	CacheRead Amount `json:"cacheRead,omitempty"`

	// cacheWrite is the price of a million input tokens that are written to a prompt
	// cache. The default is input.
	// +optional
	CacheWrite Amount `json:"cacheWrite,omitempty"`
}

// Amount is a sum of money as a decimal number in quotes, such as "0.42".
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^[0-9]{1,9}([.][0-9]{1,9})?$')",message="must be a number such as \"0.42\", with no sign, currency or comma, and at most 9 digits on each side of the point"
type Amount string
