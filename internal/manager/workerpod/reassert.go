package workerpod

import (
	"path"
	"time"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

const (
	builtInBinDir   = "/usr/local/bin"
	installedBinDir = "/agentrun/bin"
	binary          = "agentrun"
	installer       = "install-agentrun"

	defaultIdleOnCompleteSeconds = 300
)

// reassert sets, after podTemplate, what the operator depends on.
func (o Options) reassert(spec *corev1.PodSpec, agent *corev1.Container, node *agentrun.Node) {
	spec.RestartPolicy = corev1.RestartPolicyNever
	agent.RestartPolicy, agent.RestartPolicyRules = nil, nil
	agent.Command = []string{path.Join(builtInBinDir, binary)}
	agent.Args = workerArgs(node)
	agent.Env = setByName(agent.Env, envName,
		corev1.EnvVar{Name: workerenv.RunName, Value: node.Run.Name},
		corev1.EnvVar{Name: workerenv.GatewayURL, Value: o.GatewayURL},
		corev1.EnvVar{Name: workerenv.GatewayCA, Value: o.GatewayCA},
	)
	mount(spec, agent, corev1.Volume{Name: "agentrun-token", VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
			ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: TokenAudience, Path: path.Base(workerenv.TokenFile)},
		}}},
	}}, path.Dir(workerenv.TokenFile))
	addSecrets(spec, agent, node.Run.Status.Settings)
	if agent.Image != o.Image {
		o.installBinary(spec, agent)
	}
}

// installBinary copies agentrun into a user's image.
func (o Options) installBinary(spec *corev1.PodSpec, agent *corev1.Container) {
	volume := scratchVolume("agentrun-bin")
	install := corev1.Container{
		Name:    installer,
		Image:   o.Image,
		Command: []string{path.Join(builtInBinDir, binary), "install", installedBinDir},
		// A quota may demand resources of every container, and these add nothing to the pod's.
		Resources:                agent.Resources,
		SecurityContext:          restricted(),
		TerminationMessagePolicy: corev1.TerminationMessageFallbackToLogsOnError,
	}
	mount(spec, &install, volume, installedBinDir)
	mount(spec, agent, volume, installedBinDir)
	spec.InitContainers = setByName(spec.InitContainers, func(c corev1.Container) string { return c.Name }, install)
	agent.Command = []string{path.Join(installedBinDir, binary)}
}

func workerArgs(node *agentrun.Node) []string {
	idle := ptr.Deref(node.Run.Status.Settings.IdleOnCompleteSeconds, defaultIdleOnCompleteSeconds)
	args := []string{
		"worker",
		"--task-id=" + string(node.Run.UID),
		"--idle-on-complete=" + (time.Duration(idle) * time.Second).String(),
	}
	if agentrun.SkipsInitialTurn(node) {
		args = append(args, "--skip-initial-turn")
	}
	return args
}
