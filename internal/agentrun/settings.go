package agentrun

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/strategicpatch"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Sizes as JSON, in which a character can take six bytes.
const (
	// maxSettingsBytes keeps the settings from crowding the rest out of status.
	maxSettingsBytes = 256 << 10
	// maxFixedBytes, for the spec and the settings, leaves room for the largest status in etcd's 1.5 MiB.
	maxFixedBytes = 800 << 10
)

// resolveSettings merges a run's settings over its template's, and those over its parent's.
func resolveSettings(node *Node, template *v1.AgentTemplate) (*v1.Settings, error) {
	var layers []v1.Settings
	if node.Parent != nil {
		layers = append(layers, *node.Parent.Run.Status.Settings)
		// The parent's limits bind the child as they stand at each moment.
		layers[0].Limits = nil
	}
	if template != nil {
		layers = append(layers, template.Spec.Settings)
	}
	own := node.Run.Spec.Settings
	own.Limits, own.TTLSecondsAfterDone = nil, nil

	var merged v1.Settings
	for _, layer := range append(layers, own) {
		var err error
		if merged, err = mergeSettings(merged, layer); err != nil {
			return nil, err
		}
	}
	if err := cmp.Or(checkModel(&merged), checkApprovals(&merged)); err != nil {
		return nil, err
	}
	return merged.DeepCopy(), checkSizes(node.Run.Spec, merged)
}

// checkSizes refuses at its start a run whose status could later be too large to write.
func checkSizes(spec v1.AgentRunSpec, settings v1.Settings) error {
	encodedSpec, specErr := json.Marshal(spec)
	encoded, err := json.Marshal(settings)
	switch fixed := len(encodedSpec) + len(encoded); {
	case err != nil || specErr != nil:
		return fmt.Errorf("encoding the settings: %w", cmp.Or(err, specErr))
	case len(encoded) > maxSettingsBytes:
		return fmt.Errorf("the merged settings take %d KiB, and the limit is %d KiB", len(encoded)>>10, maxSettingsBytes>>10)
	case fixed > maxFixedBytes:
		return fmt.Errorf("the spec and the merged settings take %d KiB as JSON, and the limit is %d KiB", fixed>>10, maxFixedBytes>>10)
	}
	return nil
}

// Command returns the command agent's command line, or nothing for another agent.
func Command(settings *v1.Settings) []v1.Argument {
	if settings.Agent == nil {
		return nil
	}
	return settings.Agent.Command
}

// Clones returns the repositories with only what a clone of them depends on.
func Clones(settings *v1.Settings) []v1.Repository {
	if settings.Workspace == nil {
		return nil
	}
	repositories := slices.Clone(settings.Workspace.Repositories)
	for i := range repositories {
		repositories[i].Push, repositories[i].Forge = nil, ""
	}
	return repositories
}

func mergeSettings(base, over v1.Settings) (v1.Settings, error) {
	podTemplate, err := mergePodTemplates(base.PodTemplate, over.PodTemplate)
	return v1.Settings{
		Agent:                 cmp.Or(over.Agent, base.Agent),
		Model:                 cmp.Or(over.Model, base.Model),
		Instructions:          cmp.Or(over.Instructions, base.Instructions),
		MCPServers:            mergeNamed(base.MCPServers, over.MCPServers, func(s v1.MCPServer) string { return s.Name }),
		Approvals:             mergeObjects(base.Approvals, over.Approvals, mergeApprovals),
		Workspace:             mergeObjects(base.Workspace, over.Workspace, mergeWorkspaces),
		Image:                 cmp.Or(over.Image, base.Image),
		Env:                   mergeNamed(base.Env, over.Env, func(e corev1.EnvVar) string { return e.Name }),
		EnvFrom:               replaceList(base.EnvFrom, over.EnvFrom),
		Resources:             mergeObjects(base.Resources, over.Resources, mergeResources),
		ServiceAccountName:    cmp.Or(over.ServiceAccountName, base.ServiceAccountName),
		PodTemplate:           podTemplate,
		Network:               mergeObjects(base.Network, over.Network, mergeNetworks),
		IdleOnCompleteSeconds: cmp.Or(over.IdleOnCompleteSeconds, base.IdleOnCompleteSeconds),
		Wait:                  mergeObjects(base.Wait, over.Wait, mergeWaits),
		OnWorkerLoss:          cmp.Or(over.OnWorkerLoss, base.OnWorkerLoss),
		TTLSecondsAfterDone:   cmp.Or(over.TTLSecondsAfterDone, base.TTLSecondsAfterDone),
		Limits:                mergeObjects(base.Limits, over.Limits, mergeLimits),
	}, err
}

func mergeApprovals(base, over v1.Approvals) v1.Approvals {
	return v1.Approvals{Require: replaceList(base.Require, over.Require), ExceptCommands: replaceList(base.ExceptCommands, over.ExceptCommands)}
}

func mergeWorkspaces(base, over v1.Workspace) v1.Workspace {
	return v1.Workspace{
		Repositories: replaceList(base.Repositories, over.Repositories),
		Install:      cmp.Or(over.Install, base.Install),
		Setup:        replaceList(base.Setup, over.Setup),
		GitIdentity:  cmp.Or(over.GitIdentity, base.GitIdentity),
	}
}

func mergeResources(base, over corev1.ResourceRequirements) corev1.ResourceRequirements {
	merge := func(base, over corev1.ResourceList) corev1.ResourceList {
		merged := corev1.ResourceList{}
		maps.Copy(merged, base)
		maps.Copy(merged, over)
		return merged
	}
	return corev1.ResourceRequirements{
		Requests: merge(base.Requests, over.Requests),
		Limits:   merge(base.Limits, over.Limits),
		Claims:   mergeNamed(base.Claims, over.Claims, func(c corev1.ResourceClaim) string { return c.Name }),
	}
}

func mergeNetworks(base, over v1.Network) v1.Network {
	return v1.Network{CloudMetadata: cmp.Or(over.CloudMetadata, base.CloudMetadata)}
}

func mergeWaits(base, over v1.WaitSettings) v1.WaitSettings {
	return v1.WaitSettings{
		IdleTimeoutSeconds:    cmp.Or(over.IdleTimeoutSeconds, base.IdleTimeoutSeconds),
		MinIdleTimeoutSeconds: cmp.Or(over.MinIdleTimeoutSeconds, base.MinIdleTimeoutSeconds),
		HibernateAfterSeconds: cmp.Or(over.HibernateAfterSeconds, base.HibernateAfterSeconds),
	}
}

func mergePodTemplates(base, over *runtime.RawExtension) (*runtime.RawExtension, error) {
	if base == nil || over == nil {
		return cmp.Or(over, base), nil
	}
	merged, err := PatchPodTemplate(base.Raw, over.Raw)
	if err != nil {
		return nil, fmt.Errorf("podTemplate cannot be merged over the inherited one: %w", err)
	}
	return &runtime.RawExtension{Raw: merged}, nil
}

// PatchPodTemplate applies a user's podTemplate as a strategic merge patch.
func PatchPodTemplate(base, patch []byte) (patched []byte, err error) {
	// The library panics on some malformed patches, such as one with an object for a name.
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("a list item, or the name that it is merged by, is malformed (%v)", cause)
		}
	}()
	return strategicpatch.StrategicMergePatch(base, patch, corev1.PodTemplateSpec{})
}

func mergeObjects[T any](base, over *T, merge func(base, over T) T) *T {
	if base == nil || over == nil {
		return cmp.Or(over, base)
	}
	return new(merge(*base, *over))
}

// mergeNamed replaces the items of the same name in place, and appends the others.
func mergeNamed[T any](base, over []T, name func(T) string) []T {
	merged := slices.Clone(base)
	for _, item := range over {
		if i := slices.IndexFunc(merged, func(other T) bool { return name(other) == name(item) }); i >= 0 {
			merged[i] = item
		} else {
			merged = append(merged, item)
		}
	}
	return merged
}

// replaceList lets an empty list, unlike an absent one, clear the inherited one.
func replaceList[T any](base, over []T) []T {
	if over != nil {
		return over
	}
	return base
}
