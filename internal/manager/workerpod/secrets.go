package workerpod

import (
	"encoding/hex"
	"fmt"
	"hash/fnv"
	"slices"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// addSecrets has the kubelet hand Secrets to the worker, so that the manager reads none.
func addSecrets(spec *corev1.PodSpec, worker, agent *corev1.Container, settings *v1.Settings) {
	// The user's own Secrets stand under the prefix too, to tell both containers what to mask.
	for _, variable := range slices.Clone(agent.Env) {
		if variable.ValueFrom != nil && variable.ValueFrom.SecretKeyRef != nil {
			variable.Name = workerenv.SecretPrefix + "ENV_" + variable.Name
			agent.Env, worker.Env = setByName(agent.Env, envName, variable), setByName(worker.Env, envName, variable)
		}
	}
	for i, source := range slices.Clone(agent.EnvFrom) {
		if source.SecretRef != nil {
			source.Prefix = fmt.Sprintf("%sFROM_%d_", workerenv.SecretPrefix, i)
			agent.EnvFrom, worker.EnvFrom = append(agent.EnvFrom, source), append(worker.EnvFrom, source)
		}
	}

	_, needs := translate(settings)
	for _, key := range needs.keys {
		worker.Env = setByName(worker.Env, envName, secretEnv(key))
	}
	// Unlike a variable, a volume follows the Secret when that is rotated.
	for _, name := range needs.volumes {
		source := corev1.VolumeSource{Secret: &corev1.SecretVolumeSource{SecretName: name}}
		volume := corev1.Volume{Name: "agentrun-git-" + shortHash(name), VolumeSource: source}
		mount(spec, worker, volume, credentialsDir(name))
	}
	// Git in kubectl exec then finds its way through the worker too.
	if !slices.ContainsFunc(agent.Env, func(variable corev1.EnvVar) bool { return variable.Name == "GIT_CONFIG_SYSTEM" }) {
		agent.Env = append(agent.Env, corev1.EnvVar{Name: "GIT_CONFIG_SYSTEM", Value: workerenv.GitConfig})
	}
}

func secretEnv(key v1.SecretKey) corev1.EnvVar {
	return corev1.EnvVar{Name: secretVariable(key), ValueFrom: &corev1.EnvVarSource{SecretKeyRef: &corev1.SecretKeySelector{
		LocalObjectReference: corev1.LocalObjectReference{Name: key.Name}, Key: key.Key,
	}}}
}

// secretNeeds are the Secrets that a worker's configuration refers to.
type secretNeeds struct {
	keys    []v1.SecretKey
	volumes []string
}

func (n *secretNeeds) variable(key v1.SecretKey) string {
	n.keys = append(n.keys, key)
	return secretVariable(key)
}

func (n *secretNeeds) folder(secretName string) string {
	n.volumes = append(n.volumes, secretName)
	return credentialsDir(secretName)
}

func secretVariable(key v1.SecretKey) string {
	return workerenv.SecretPrefix + "KEY_" + shortHash(key.Name+"/"+key.Key)
}

func credentialsDir(secretName string) string { return "/var/run/agentrun/git/" + secretName }

func shortHash(text string) string {
	hash := fnv.New64a()
	hash.Write([]byte(text))
	return hex.EncodeToString(hash.Sum(nil))
}
