package workerpod

import (
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"k8s.io/apimachinery/pkg/api/resource"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/egress"
)

// userID is the user of the default image.
const userID = 65532

// Site is what a cluster and its network ask of every worker. A run's settings can override it.
type Site struct {
	// PullSecrets are only named: they must exist in the run's namespace.
	PullSecrets []string
	Proxy       egress.Proxy
	// CABundle holds further CAs to trust, as PEM.
	CABundle string
	// StorageRequest, unless zero, is the ephemeral storage of an agent's container that asks for none.
	StorageRequest resource.Quantity
	// ClusterAssignsUID leaves the user and its groups to the cluster, which would refuse a choice.
	ClusterAssignsUID bool
	// LabelKeys are the labels that a pod takes from its run. Any other could put it behind a Service.
	LabelKeys []string
}

func (s Site) securityContext() *corev1.PodSecurityContext {
	context := &corev1.PodSecurityContext{
		RunAsNonRoot:   new(true),
		SeccompProfile: &corev1.SeccompProfile{Type: corev1.SeccompProfileTypeRuntimeDefault},
	}
	if !s.ClusterAssignsUID {
		context.RunAsUser, context.RunAsGroup, context.FSGroup = new(int64(userID)), new(int64(userID)), new(int64(userID))
	}
	return context
}

func (s Site) pullSecrets() (references []corev1.LocalObjectReference) {
	for _, name := range s.PullSecrets {
		references = append(references, corev1.LocalObjectReference{Name: name})
	}
	return references
}

// env returns the site's variables, but for those that the run sets itself.
func (s Site) env(own []corev1.EnvVar) []corev1.EnvVar {
	// Were only its own case replaced, a run's HTTPS_PROXY would lose to the site's https_proxy.
	variables := slices.DeleteFunc(s.Proxy.Public(workerenv.ProxyAddress).Variables(), func(site egress.Variable) bool {
		return slices.ContainsFunc(own, func(v corev1.EnvVar) bool { return strings.EqualFold(v.Name, site.Name) })
	})
	if s.CABundle != "" {
		variables = append(variables, egress.Variable{Name: workerenv.CABundle, Value: s.CABundle})
	}
	var env []corev1.EnvVar
	for _, variable := range variables {
		// The kubelet expands $(NAME), and makes $ of $$.
		env = append(env, corev1.EnvVar{Name: variable.Name, Value: strings.ReplaceAll(variable.Value, "$", "$$")})
	}
	return env
}

// labelsFrom takes each label from the nearest run that has it, since a child may not have its root's yet.
func (s Site) labelsFrom(node *agentrun.Node) map[string]string {
	labels := map[string]string{}
	for ancestor := range node.Lineage() {
		for _, key := range s.LabelKeys {
			value, has := ancestor.Run.Labels[key]
			if _, taken := labels[key]; has && !taken {
				labels[key] = value
			}
		}
	}
	return labels
}
