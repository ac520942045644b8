package workerpod

import (
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// mcpContainerPrefix starts the name of an MCP server's own container.
const mcpContainerPrefix = "agentrun-mcp-"

// mcpContainers returns a container of the agent's image for each MCP server that is a command and has a Secret.
// It has no volume that the agent can write, since a changed script or configuration would give the Secret away.
func (o Options) mcpContainers(spec *corev1.PodSpec, worker *corev1.Container, agent corev1.Container, settings *v1.Settings) []corev1.Container {
	var containers []corev1.Container
	var names []string
	config, _ := translate(settings)
	for i, server := range settings.MCPServers[:len(config.GetMcpServers())] {
		var secrets []corev1.EnvVar
		for _, variable := range server.Env {
			if variable.ValueFrom != nil {
				secrets = append(secrets, secretEnv(variable.ValueFrom.SecretKeyRef))
			}
		}
		if len(server.Command) == 0 || len(secrets) == 0 {
			continue
		}
		container := corev1.Container{
			Name:                     fmt.Sprint(mcpContainerPrefix, i),
			Image:                    agent.Image,
			ImagePullPolicy:          agent.ImagePullPolicy,
			Env:                      setByName(slices.Clone(agent.Env), envName, append(secrets, corev1.EnvVar{Name: "HOME", Value: workerenv.Home})...),
			EnvFrom:                  slices.Clone(agent.EnvFrom),
			VolumeMounts:             unwritableMounts(spec, agent),
			Resources:                o.companionResources(agent.Resources, nil),
			SecurityContext:          agent.SecurityContext,
			TerminationMessagePolicy: corev1.TerminationMessageReadFile,
		}
		mount(spec, &container, scratchVolume("agentrun-state-home-"+container.Name), workerenv.Home)
		mount(spec, &container, scratchVolume("agentrun-state-tmp-"+container.Name), "/tmp")
		o.makeSandbox(spec, &container, worker, workerenv.MCPDir(server.Name), workerenv.Home)
		containers, names = append(containers, container), append(names, server.Name)
	}
	if len(names) > 0 {
		worker.Env = setByName(worker.Env, envName, corev1.EnvVar{Name: workerenv.MCPContainers, Value: strings.Join(names, " ")})
	}
	return containers
}
