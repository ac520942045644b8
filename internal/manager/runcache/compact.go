package runcache

import (
	"crypto/sha256"
	"encoding/json"
	"reflect"
	"slices"
	"unique"

	"k8s.io/utils/lru"

	v1 "agentrun.dev/agentrun/api/v1"
)

// These hold the values lately seen, by their hash.
var commonSettings, commonConditions = lru.New(64), lru.New(64)

// Compact has a run that was just decoded share what it has in common with others:
// those of one template or tree have the same settings, those that start together have the
// same conditions, and all use the same words.
// Runs with 4 KiB of instructions then take less than half the memory.
func Compact(run *v1.AgentRun) {
	status := &run.Status
	run.Spec.Settings = *shared(commonSettings, new(run.Spec.Settings))
	if status.Settings != nil {
		status.Settings = shared(commonSettings, status.Settings)
	}
	intern(&run.Kind, &run.APIVersion, &run.Namespace, &status.Reason, &status.Message)
	intern(&status.Phase, &status.TreePhase)
	intern(&status.TaskState)
	if status.Ledger.UID == run.UID {
		// The two then share their bytes.
		status.Ledger.UID = run.UID
	}
	if status.Execution != nil {
		intern(&status.Execution.State)
	}
	if status.Turn != nil {
		intern(&status.Turn.State)
	}
	// The decoder leaves room to grow.
	status.Conditions = slices.Clone(status.Conditions)
	for i := range status.Conditions {
		condition := &status.Conditions[i]
		intern(&condition.Type, &condition.Reason, &condition.Message)
		intern(&condition.Status)
	}
	status.Conditions = *shared(commonConditions, new(status.Conditions))
}

func shared[T any](common *lru.Cache, value *T) *T {
	// The hash only finds a candidate: JSON can't tell every empty list from an absent one.
	encoded, _ := json.Marshal(value)
	hash := sha256.Sum256(encoded)
	if known, ok := common.Get(hash); ok && reflect.DeepEqual(known, value) {
		return known.(*T)
	}
	common.Add(hash, value)
	return value
}

func intern[S ~string](words ...*S) {
	for _, word := range words {
		*word = S(unique.Make(string(*word)).Value())
	}
}
