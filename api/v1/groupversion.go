// Package v1 defines the agentrun.dev/v1 API.
//
// +kubebuilder:object:generate=true
// +groupName=agentrun.dev
package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

// GroupVersion identifies this API.
var GroupVersion = schema.GroupVersion{Group: "agentrun.dev", Version: "v1"}

// RunKind is the kind that owner references to an AgentRun carry.
var RunKind = GroupVersion.WithKind("AgentRun")

// TemplateKind is the kind that a warm pod's owner has, until a run takes the pod.
var TemplateKind = GroupVersion.WithKind("AgentTemplate")

// Labels and annotations that the operator sets.
const (
	// RunLabel on a worker pod names its run. It is empty on a warm pod that no run has taken.
	RunLabel = "agentrun.dev/run"
	// WarmPoolLabel on a pod names the template that it was prepared for, shortened if need be.
	WarmPoolLabel = "agentrun.dev/warm-pool"
	// IDAnnotation on a run or a message says which one it is, even after a restore
	// from a backup has given it another UID.
	IDAnnotation = "agentrun.dev/id"
	// SequenceAnnotation on an agent's message counts that agent's messages from 1.
	SequenceAnnotation = "agentrun.dev/sequence"
	// SpawnTurnAnnotation on a spawned child holds the parent's turn at the spawn.
	SpawnTurnAnnotation = "agentrun.dev/spawned-in-turn"
	// BaseCheckpointAnnotation on a spawned child names the files that it starts from.
	BaseCheckpointAnnotation = "agentrun.dev/base-checkpoint"
)

// Annotations that people's tools set.
const (
	// UserAnnotation on a run or a message names who created it. An admission policy
	// refuses a false or changed one. Without it the user is unknown.
	UserAnnotation = "agentrun.dev/user"
	// KeepPodAnnotation on a run holds a time in RFC 3339, until which the run has a pod even at rest.
	KeepPodAnnotation = "agentrun.dev/keep-pod-until"
)

// AddToScheme registers the API's kinds.
func AddToScheme(scheme *runtime.Scheme) error {
	scheme.AddKnownTypes(GroupVersion,
		&AgentRun{}, &AgentRunList{},
		&AgentTemplate{}, &AgentTemplateList{},
		&AgentMessage{}, &AgentMessageList{},
		&AgentSignIn{}, &AgentSignInList{},
		&AgentTrigger{}, &AgentTriggerList{},
		&AgentBudget{}, &AgentBudgetList{},
		&AgentPriceList{}, &AgentPriceListList{},
	)
	metav1.AddToGroupVersion(scheme, GroupVersion)
	return nil
}
