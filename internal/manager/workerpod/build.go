// Package workerpod translates between runs and their workers' pods: it builds a
// pod for an execution, and reads from a pod what the rules need to know.
package workerpod

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	strictjson "sigs.k8s.io/json"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/netpolicy"
)

const (
	// WorkerContainer holds the run's credentials, and runs nothing but the operator's image.
	WorkerContainer = "worker"
	// AgentContainer holds the workspace, and runs what the agent asks for.
	AgentContainer = "agent"
	// TokenAudience is the audience of a worker's token, which the API server itself refuses.
	TokenAudience = "agentrun.dev/gateway"
)

// Options are what every worker pod of one operator has in common.
type Options struct {
	// Image is the default image, and the source of the agentrun binary for others.
	Image      string
	GatewayURL string
	// GatewayCA is the gateway's CA certificate, as PEM.
	GatewayCA string
	Site      Site

	limitRange limitRange
}

// Build returns the pod of the run's latest execution.
func (o Options) Build(node *agentrun.Node) (*corev1.Pod, error) {
	run := node.Run
	template, err := applyTemplate(o.base(run.Status.Settings), run.Status.Settings)
	if err != nil {
		return nil, fmt.Errorf("podTemplate: %w", err)
	}
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{
			Name:            run.Status.Execution.PodName,
			Namespace:       run.Namespace,
			Labels:          merged(merged(o.Site.labelsFrom(node), template.Labels), map[string]string{v1.RunLabel: run.Name, skipBackup: "true", netpolicy.Label: netpolicy.LabelValue(run.Status.Settings)}),
			Annotations:     annotations(template),
			OwnerReferences: []metav1.OwnerReference{OwnerReference(run)},
		},
		Spec: template.Spec,
	}
	if err := o.reassert(&pod.Spec, node); err != nil {
		return nil, fmt.Errorf("podTemplate: %w", err)
	}
	return pod, nil
}

// OwnerReference makes an object go when run does.
func OwnerReference(run *v1.AgentRun) metav1.OwnerReference {
	return *metav1.NewControllerRef(run, v1.RunKind)
}

const safeToEvict = "cluster-autoscaler.kubernetes.io/safe-to-evict"

// skipBackup keeps Velero from restoring a pod, which could not be the execution of any run.
const skipBackup = "velero.io/exclude-from-backup"

// keepsEviction marks a pod whose podTemplate has settled whether it may be moved.
const keepsEviction = "agentrun.dev/keeps-eviction-annotations"

// annotations keep autoscalers off a new pod, unless its podTemplate says otherwise. To ask for
// GKE's Spot nodes says so too, since Autopilot has none for a pod that must not be evicted.
func annotations(template corev1.PodTemplateSpec) map[string]string {
	if _, set := template.Annotations[safeToEvict]; set || template.Spec.NodeSelector["cloud.google.com/gke-spot"] == "true" {
		return merged(template.Annotations, map[string]string{keepsEviction: "true"})
	}
	return merged(template.Annotations, evictionAnnotations(false))
}

// MarkEvictable says whether autoscalers may move a pod, unless its podTemplate has.
func MarkEvictable(pod *corev1.Pod, evictable bool) {
	if pod.Annotations[keepsEviction] == "" {
		pod.Annotations = merged(pod.Annotations, evictionAnnotations(evictable))
	}
}

// evictionAnnotations tell Cluster Autoscaler and Karpenter whether they may move a pod.
func evictionAnnotations(evictable bool) map[string]string {
	return map[string]string{
		safeToEvict:                   fmt.Sprint(evictable),
		"karpenter.sh/do-not-disrupt": fmt.Sprint(!evictable),
	}
}

func applyTemplate(base corev1.PodTemplateSpec, settings *v1.Settings) (corev1.PodTemplateSpec, error) {
	var result corev1.PodTemplateSpec
	if settings.PodTemplate == nil {
		return *base.DeepCopy(), nil
	}
	original, err := json.Marshal(base)
	if err != nil {
		return result, err
	}
	patched, err := agentrun.PatchPodTemplate(original, settings.PodTemplate.Raw)
	if err != nil {
		return result, err
	}
	unknownFields, err := strictjson.UnmarshalStrict(patched, &result)
	return result, cmp.Or(err, errors.Join(unknownFields...))
}

func merged(base, over map[string]string) map[string]string {
	result := map[string]string{}
	maps.Copy(result, base)
	maps.Copy(result, over)
	return result
}
