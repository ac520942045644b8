package workerpod

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// base is the pod that podTemplate is merged over. It passes the restricted Pod Security level.
func (o Options) base(settings *v1.Settings) corev1.PodTemplateSpec {
	agent := corev1.Container{
		Name:       Container,
		Image:      cmp.Or(settings.Image, o.Image),
		WorkingDir: workerenv.Workspace,
		Env:        o.Site.env(settings.Env),
		EnvFrom:    settings.EnvFrom,
		Resources: ptr.Deref(settings.Resources, corev1.ResourceRequirements{Requests: corev1.ResourceList{
			corev1.ResourceCPU:    resource.MustParse("5m"),
			corev1.ResourceMemory: resource.MustParse("64Mi"),
		}}),
		SecurityContext:          restricted(),
		TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		// The kubelet is the one that can tell a frozen worker from a busy one.
		LivenessProbe: &corev1.Probe{
			ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: workerenv.HealthPath, Port: intstr.FromInt32(workerenv.HealthPort)}},
			PeriodSeconds:  20,
			TimeoutSeconds: 15,
			// A frozen process ignores SIGTERM.
			TerminationGracePeriodSeconds: new(int64(5)),
		},
	}
	spec := corev1.PodSpec{
		ServiceAccountName:           settings.ServiceAccountName,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              o.Site.securityContext(),
		ImagePullSecrets:             o.Site.pullSecrets(),
	}
	mount(&spec, &agent, scratchVolume("workspace"), workerenv.Workspace)
	mount(&spec, &agent, scratchVolume("home"), workerenv.Home)
	mount(&spec, &agent, scratchVolume("tmp"), "/tmp")
	spec.Containers = []corev1.Container{agent}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"kubectl.kubernetes.io/default-container": Container}},
		Spec:       spec,
	}
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}
