package agentrun

import (
	"maps"
	"slices"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// User names who created a run or a message, fit for a line of text. It is empty if that is unknown.
func User(object metav1.Object) string { return line(object.GetAnnotations()[v1.UserAnnotation]) }

// SetUser records who is creating a run or a message. An empty name records nothing.
func SetUser(object *metav1.ObjectMeta, name string) {
	if name != "" {
		metav1.SetMetaDataAnnotation(object, v1.UserAnnotation, name)
	}
}

// By these labels, and those of these domains, Argo CD, Flux, Helm, kubectl's pruning or
// Velero would take an object for one of their own. Ours say what made that very object.
var (
	ownershipLabels  = []string{"app.kubernetes.io/instance", "app.kubernetes.io/managed-by"}
	ownershipDomains = []string{"argoproj.io", "fluxcd.io", "fluxcd.controlplane.io", "helm.sh", "applyset.kubernetes.io", "velero.io", v1.GroupVersion.Group}
)

// SharedLabels returns those of a root's labels that its descendants and messages get too.
func SharedLabels(labels map[string]string) map[string]string {
	shared := maps.Clone(labels)
	maps.DeleteFunc(shared, func(key, _ string) bool {
		domain, _, qualified := strings.Cut(key, "/")
		return slices.Contains(ownershipLabels, key) || qualified &&
			slices.ContainsFunc(ownershipDomains, func(owned string) bool { return strings.HasSuffix("."+domain, "."+owned) })
	})
	return shared
}

// MissingLabels returns the shared labels of a root that an object of its tree lacks.
// An object's own value for a key stands.
func MissingLabels(object, root metav1.Object) map[string]string {
	missing := SharedLabels(root.GetLabels())
	maps.DeleteFunc(missing, func(key, _ string) bool {
		_, has := object.GetLabels()[key]
		return has
	})
	return missing
}
