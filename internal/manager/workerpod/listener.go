package workerpod

import (
	"cmp"
	"fmt"
	"path"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// specAnnotation holds a hash of the spec that a listener's pod was created with, before admission changed it.
const specAnnotation = "agentrun.dev/spec"

func listenerMeta(trigger *v1.AgentTrigger) metav1.ObjectMeta {
	return metav1.ObjectMeta{
		Namespace:       trigger.Namespace,
		Labels:          map[string]string{v1.ListenerLabel: trigger.Name},
		OwnerReferences: []metav1.OwnerReference{*metav1.NewControllerRef(trigger, v1.TriggerKind)},
	}
}

// ListenerService returns the Service at which a trigger takes webhooks.
func ListenerService(trigger *v1.AgentTrigger) *corev1.Service {
	service := &corev1.Service{ObjectMeta: listenerMeta(trigger), Spec: corev1.ServiceSpec{
		Selector: map[string]string{v1.ListenerLabel: trigger.Name},
		Ports:    []corev1.ServicePort{{Name: "http", Port: 80, TargetPort: intstr.FromInt32(workerenv.WebhookPort)}},
	}}
	service.Name = trigger.Name + "-webhook"
	return service
}

// ListenerPod returns the pod of a trigger that has a forge or a webhook.
func (o Options) ListenerPod(trigger *v1.AgentTrigger) *corev1.Pod {
	var secretName string
	if forge := trigger.Spec.Forge; forge != nil {
		secretName = forge.SecretName
	} else {
		secretName = trigger.Spec.Webhook.SecretName
	}
	listener := corev1.Container{
		Name:    "listener",
		Image:   o.Image,
		Command: []string{builtInProgram, "listen", "--trigger=" + trigger.Name, "--secret-name=" + secretName},
		Env: append(o.Site.env(nil),
			corev1.EnvVar{Name: workerenv.GatewayURL, Value: o.GatewayURL},
			corev1.EnvVar{Name: workerenv.GatewayCA, Value: o.GatewayCA}),
		Ports: []corev1.ContainerPort{{Name: "webhook", ContainerPort: workerenv.WebhookPort}},
		// A quota may demand all four.
		Resources: corev1.ResourceRequirements{
			Requests: corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("5m"), corev1.ResourceMemory: resource.MustParse("32Mi")},
			Limits:   corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("500m"), corev1.ResourceMemory: resource.MustParse("256Mi")},
		},
		SecurityContext:          restricted(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	spec := corev1.PodSpec{
		AutomountServiceAccountToken:  new(false),
		EnableServiceLinks:            new(false),
		SecurityContext:               o.Site.securityContext(),
		ImagePullSecrets:              o.Site.pullSecrets(),
		NodeSelector:                  map[string]string{corev1.LabelOSStable: "linux"},
		TerminationGracePeriodSeconds: new(int64(10)),
	}
	mount(&spec, &listener, tokenVolume(), path.Dir(workerenv.TokenFile))
	mount(&spec, &listener, scratchVolume("state"), workerenv.StateDir)
	// The pod starts without the Secret too, so that it can say what is missing.
	secret := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: secretName, Optional: new(true)}}
	mount(&spec, &listener, corev1.Volume{Name: "secret", VolumeSource: secret}, workerenv.ListenerSecretDir)
	spec.Containers = []corev1.Container{listener}

	pod := &corev1.Pod{ObjectMeta: listenerMeta(trigger), Spec: spec}
	pod.GenerateName = trigger.Name + "-listener-"
	pod.Annotations = map[string]string{specAnnotation: agentrun.Hash(plaintext.JSON(spec)), safeToEvict: "true"}
	return pod
}

// ServesAs reports whether a listener's pod is still alive, and as it would be created now.
func ServesAs(pod, wanted *corev1.Pod) bool {
	finished := pod.Status.Phase == corev1.PodFailed || pod.Status.Phase == corev1.PodSucceeded
	return !finished && pod.DeletionTimestamp == nil && pod.Annotations[specAnnotation] == wanted.Annotations[specAnnotation]
}

// ListenerFault says why a listener's pod does not run, if its status shows that.
func ListenerFault(pod *corev1.Pod) *agentrun.Fault {
	if scheduled := condition(pod, corev1.PodScheduled); scheduled.Status == corev1.ConditionFalse {
		return &agentrun.Fault{Reason: v1.ReasonUnschedulable, Message: cmp.Or(scheduled.Message, scheduled.Reason)}
	}
	for _, status := range pod.Status.ContainerStatuses {
		if waiting := status.State.Waiting; waiting != nil && waiting.Message != "" {
			return &agentrun.Fault{Reason: v1.ReasonListenerFailed, Message: fmt.Sprintf("the pod %s: %s: %s", pod.Name, waiting.Reason, waiting.Message)}
		}
	}
	return nil
}
