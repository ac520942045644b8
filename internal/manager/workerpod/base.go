package workerpod

import (
	"cmp"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/intstr"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// base is the pod that podTemplate is merged over. It passes the restricted Pod Security level.
func (o Options) base(settings *v1.Settings) corev1.PodTemplateSpec {
	agent := corev1.Container{
		Name:                     AgentContainer,
		Image:                    cmp.Or(settings.Image, o.Image),
		WorkingDir:               workerenv.Workspace,
		Env:                      setByName(append([]corev1.EnvVar{{Name: "HOME", Value: workerenv.Home}}, o.Site.env(settings.Env)...), envName, settings.Env...),
		EnvFrom:                  settings.EnvFrom,
		Resources:                o.agentResources(settings.Resources),
		SecurityContext:          restricted(),
		TerminationMessagePolicy: corev1.TerminationMessageReadFile,
	}
	spec := corev1.PodSpec{
		ServiceAccountName:           settings.ServiceAccountName,
		AutomountServiceAccountToken: new(false),
		EnableServiceLinks:           new(false),
		SecurityContext:              o.Site.securityContext(),
		ImagePullSecrets:             o.Site.pullSecrets(),
		NodeSelector:                 map[string]string{corev1.LabelOSStable: "linux"},
	}
	mount(&spec, &agent, scratchVolume("workspace"), workerenv.Workspace)
	mount(&spec, &agent, scratchVolume("home"), workerenv.Home)
	mount(&spec, &agent, scratchVolume("tmp"), "/tmp")
	spec.Containers = []corev1.Container{o.baseWorker(), agent}
	return corev1.PodTemplateSpec{
		ObjectMeta: metav1.ObjectMeta{Annotations: map[string]string{"kubectl.kubernetes.io/default-container": AgentContainer}},
		Spec:       spec,
	}
}

func (o Options) baseWorker() corev1.Container {
	return corev1.Container{
		Name:                     WorkerContainer,
		Image:                    o.Image,
		SecurityContext:          restricted(),
		TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		// The kubelet is the one that can tell a frozen worker from a busy one. The worker watches the other containers.
		LivenessProbe: &corev1.Probe{
			ProbeHandler:   corev1.ProbeHandler{HTTPGet: &corev1.HTTPGetAction{Path: workerenv.HealthPath, Port: intstr.FromInt32(workerenv.HealthPort)}},
			PeriodSeconds:  20,
			TimeoutSeconds: 15,
			// A frozen process ignores SIGTERM.
			TerminationGracePeriodSeconds: new(int64(5)),
		},
	}
}

func restricted() *corev1.SecurityContext {
	return &corev1.SecurityContext{
		AllowPrivilegeEscalation: new(false),
		Capabilities:             &corev1.Capabilities{Drop: []corev1.Capability{"ALL"}},
	}
}
