package agentrun

import (
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Flux and Argo CD create again what goes missing. So the operator deletes no run
// or message of theirs: it would be run, or sent, a second time.

// gitOpsTool names a tool that keeps objects in line with git.
type gitOpsTool string

const (
	flux   gitOpsTool = "Flux"
	argoCD gitOpsTool = "Argo CD"

	// argoTrackingID is APPLICATION:GROUP/KIND:NAMESPACE/NAME.
	argoTrackingID = "argocd.argoproj.io/tracking-id"
)

var (
	fluxLabels = []string{"kustomize.toolkit.fluxcd.io/name", "helm.toolkit.fluxcd.io/name", "resourceset.fluxcd.controlplane.io/name"}
	// Argo CD may track by any label, and by default once did by Helm's own. Then
	// only its name as a field manager tells.
	argoFieldManagers = []string{"argocd-controller", "argocd-application-controller"}
)

// managedBy returns the tool that would create object again, or "".
func managedBy(object metav1.Object) gitOpsTool {
	labels := object.GetLabels()
	// Argo CD ignores an id that was copied from another object.
	tracked := strings.HasSuffix(object.GetAnnotations()[argoTrackingID], ":"+object.GetNamespace()+"/"+object.GetName())
	switch {
	case slices.ContainsFunc(fluxLabels, func(key string) bool { return labels[key] != "" }):
		return flux
	case tracked || slices.ContainsFunc(object.GetManagedFields(), byArgoCD):
		return argoCD
	}
	return ""
}

func byArgoCD(entry metav1.ManagedFieldsEntry) bool {
	return slices.Contains(argoFieldManagers, entry.Manager)
}

// TrimManagedFields drops all of an object's managedFields that the rules don't read.
func TrimManagedFields(object metav1.Object) {
	var kept []metav1.ManagedFieldsEntry
	entries := object.GetManagedFields()
	if i := slices.IndexFunc(entries, byArgoCD); i >= 0 {
		kept = []metav1.ManagedFieldsEntry{{Manager: entries[i].Manager}}
	}
	if message, ok := object.(*v1.AgentMessage); ok && !hasOutcome(message) {
		kept = nil
		for _, entry := range entries {
			kept = append(kept, metav1.ManagedFieldsEntry{Manager: entry.Manager, Subresource: entry.Subresource})
		}
	}
	object.SetManagedFields(kept)
}
