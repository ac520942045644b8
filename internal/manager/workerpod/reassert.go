package workerpod

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/utils/ptr"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

const (
	builtInProgram  = "/usr/local/bin/agentrun"
	installedBinDir = "/agentrun/bin"

	defaultIdleOnCompleteSeconds = 300
)

// awaitProgram runs $0 once the worker has copied it. That takes moments, unless the worker's container cannot start.
const awaitProgram = `trap 'exit 0' TERM
for pause in 0.005 0.005 0.01 0.01 0.02 0.02 0.05 0.1 0.2 0.5; do [ -x "$0" ] || sleep $pause; done
until [ -x "$0" ]; do sleep 1; done
exec "$0" "$@"`

// reassert sets, after podTemplate, what the operator depends on.
func (o Options) reassert(spec *corev1.PodSpec, node *agentrun.Node) error {
	agent, found := takeContainer(spec, AgentContainer)
	if !found {
		return fmt.Errorf("the container %q cannot be removed", AgentContainer)
	}
	worker, found := takeContainer(spec, WorkerContainer)
	if !found {
		worker = o.baseWorker()
	}
	if worker.Image != o.Image {
		return fmt.Errorf("the container %q holds the run's credentials, and keeps the operator's image: give a sidecar another name", WorkerContainer)
	}
	if err := checkMounts(spec, agent, worker); err != nil {
		return err
	}
	spec.RestartPolicy = corev1.RestartPolicyNever
	runName := corev1.EnvVar{Name: workerenv.RunName, Value: node.Run.Name}
	agent.Env, worker.Env = setByName(agent.Env, envName, runName), setByName(worker.Env, envName, runName)
	o.completeWorker(spec, &worker, agent, node)
	servers := o.mcpContainers(spec, &worker, agent, node.Run.Status.Settings)
	addSecrets(spec, &worker, &agent, node.Run.Status.Settings)
	o.makeSandbox(spec, &agent, &worker, workerenv.SharedDir, workerenv.Workspace)
	// The kubelet starts containers in this order, and the others wait for the worker.
	spec.Containers = slices.Concat([]corev1.Container{worker, agent}, servers, spec.Containers)
	return nil
}

func takeContainer(spec *corev1.PodSpec, name string) (container corev1.Container, found bool) {
	i := slices.IndexFunc(spec.Containers, func(c corev1.Container) bool { return c.Name == name })
	if i < 0 {
		return container, false
	}
	container = spec.Containers[i]
	spec.Containers = slices.Delete(spec.Containers, i, i+1)
	container.RestartPolicy, container.RestartPolicyRules = nil, nil
	return container, true
}

// ownVolume matches the names of the volumes that reassert adds.
var ownVolume = regexp.MustCompile(`^agentrun-(token$|bin$|git-[0-9a-f]{16}$|shared-|state-)`)

// checkMounts keeps the operator's volumes, and so the credentials, where the operator puts them.
func checkMounts(spec *corev1.PodSpec, own ...corev1.Container) error {
	for _, container := range slices.Concat(own, spec.InitContainers, spec.Containers) {
		for _, mount := range container.VolumeMounts {
			if ownVolume.MatchString(mount.Name) {
				return fmt.Errorf("the container %q cannot mount the operator's volume %q", container.Name, mount.Name)
			}
		}
	}
	return nil
}

func (o Options) completeWorker(spec *corev1.PodSpec, worker *corev1.Container, agent corev1.Container, node *agentrun.Node) {
	worker.Command, worker.Args = []string{builtInProgram}, workerArgs(node)
	if len(worker.Resources.Requests)+len(worker.Resources.Limits) == 0 {
		worker.Resources = o.companionResources(agent.Resources, workerCeiling())
	}
	shareRoute(spec, worker, agent)
	worker.Env = setByName(worker.Env, envName,
		corev1.EnvVar{Name: workerenv.GatewayURL, Value: o.GatewayURL},
		corev1.EnvVar{Name: workerenv.GatewayCA, Value: o.GatewayCA},
		corev1.EnvVar{Name: "TMPDIR", Value: workerenv.StateDir},
	)
	mount(spec, worker, scratchVolume("agentrun-state-worker"), workerenv.StateDir)
	mount(spec, worker, tokenVolume(), path.Dir(workerenv.TokenFile))
}

// tokenVolume holds a pod-bound token for the gateway.
func tokenVolume() corev1.Volume {
	return corev1.Volume{Name: "agentrun-token", VolumeSource: corev1.VolumeSource{
		Projected: &corev1.ProjectedVolumeSource{Sources: []corev1.VolumeProjection{{
			ServiceAccountToken: &corev1.ServiceAccountTokenProjection{Audience: TokenAudience, Path: path.Base(workerenv.TokenFile)},
		}}},
	}}
}

// shareRoute has the worker reach models and MCP servers by the proxy and the CAs that the run names for its agent.
// No other variable passes, since many can change what a program runs.
func shareRoute(spec *corev1.PodSpec, worker *corev1.Container, agent corev1.Container) {
	var shared []corev1.EnvVar
	for _, variable := range agent.Env {
		switch strings.ToUpper(variable.Name) {
		case "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY", workerenv.CABundle:
			shared = append(shared, variable)
		case "SSL_CERT_FILE", "SSL_CERT_DIR":
			for _, mount := range unwritableMounts(spec, agent) {
				if strings.HasPrefix(variable.Value+"/", strings.TrimSuffix(mount.MountPath, "/")+"/") {
					shared, worker.VolumeMounts = append(shared, variable), setByName(worker.VolumeMounts, mountPath, mount)
				}
			}
		}
	}
	worker.Env = setByName(setByName(nil, envName, shared...), envName, worker.Env...)
}

// unwritableMounts are those of a container whose content it cannot change.
func unwritableMounts(spec *corev1.PodSpec, container corev1.Container) []corev1.VolumeMount {
	return slices.DeleteFunc(slices.Clone(container.VolumeMounts), func(mount corev1.VolumeMount) bool {
		return !slices.ContainsFunc(spec.Volumes, func(v corev1.Volume) bool {
			return v.Name == mount.Name && (v.ConfigMap != nil || v.Secret != nil || v.Projected != nil || v.DownwardAPI != nil || v.Image != nil)
		})
	})
}

// makeSandbox has a container run programs in dir for the worker, which it meets in sharedDir.
func (o Options) makeSandbox(spec *corev1.PodSpec, container, worker *corev1.Container, sharedDir, dir string) {
	share(spec, worker, container, scratchVolume("agentrun-shared-"+container.Name), sharedDir)
	mount(spec, container, scratchVolume("agentrun-state-"+container.Name), workerenv.StateDir)
	container.Command, container.Args = []string{builtInProgram}, []string{"sandbox", workerenv.Socket(sharedDir), dir}
	if container.Image != o.Image {
		// An init container would copy the program too, and cost the kubelet most of a second.
		share(spec, worker, container, scratchVolume("agentrun-bin"), installedBinDir)
		worker.Env = setByName(worker.Env, envName, corev1.EnvVar{Name: workerenv.InstallDir, Value: installedBinDir})
		container.Command = []string{"sh", "-c", awaitProgram, path.Join(installedBinDir, path.Base(builtInProgram))}
	}
}

// IdleSeconds is how long a run's worker stays once the run is done or blocked.
func IdleSeconds(run *v1.AgentRun) int32 {
	return ptr.Deref(run.Status.Settings.IdleOnCompleteSeconds, defaultIdleOnCompleteSeconds)
}

func workerArgs(node *agentrun.Node) []string {
	args := []string{
		"worker",
		"--task-id=" + string(node.Run.UID),
		"--idle-on-complete=" + (time.Duration(IdleSeconds(node.Run)) * time.Second).String(),
	}
	if agentrun.SkipsInitialTurn(node) {
		args = append(args, "--skip-initial-turn")
	}
	return args
}
