package workerpod_test

import (
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/test/expect"
)

func encode[T any](value T) string {
	encoded, _ := json.Marshal(value)
	return string(encoded)
}

func TestNoContainerSharesAVolumeThatTheAgentCanWriteOrASecretThatItWasNotGiven(t *testing.T) {
	pod, agent := build(t, runWith(t, `
image: golang
model: {provider: Anthropic, name: m, apiKeySecretRef: {name: llm, key: apiKey}}
mcpServers:
  - {name: plain, command: [serve]}
  - {name: db, command: [serve], env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: database, key: token}}}]}
env: [{name: SSL_CERT_FILE, value: /ca/ca.crt}, {name: HTTPS_PROXY, value: own}, {name: GIT_SSH_COMMAND, value: /workspace/ssh}]
podTemplate:
  spec:
    volumes: [{name: ca, configMap: {name: ca}}, {name: cache, persistentVolumeClaim: {claimName: cache}}]
    containers: [{name: agent, volumeMounts: [{name: ca, mountPath: /ca}, {name: cache, mountPath: /cache}]}]
`))
	expect.Equal(t, "the containers", len(pod.Spec.Containers), 3)
	worker, server := workerOf(pod), pod.Spec.Containers[2]
	expect.NoText(t, "the agent's container", encode(agent), `"llm"`, `"database"`, "agentrun-token", workerenv.GatewayURL)
	expect.NoText(t, "the server's container", encode(server), `"llm"`, "agentrun-token")
	expect.Text(t, "the server's container", encode(server), `"database"`, `"image":"golang"`, `"/ca"`)
	expect.Text(t, "the worker's container", encode(worker), "SSL_CERT_FILE", `"/ca"`, `"own"`)
	expect.NoText(t, "the worker's container", encode(worker), "GIT_SSH_COMMAND", "golang")
	for _, mount := range agent.VolumeMounts {
		isSame := func(other corev1.VolumeMount) bool { return other.Name == mount.Name }
		if !mount.ReadOnly && mount.Name != "ca" && slices.ContainsFunc(slices.Concat(worker.VolumeMounts, server.VolumeMounts), isSame) {
			t.Errorf("the agent can write %s, which a container with credentials mounts", mount.Name)
		}
	}
}

func TestTheWorkersResources(t *testing.T) {
	for rule, c := range map[string]struct{ settings, want string }{
		"are small requests by default": {"", `{"requests":{"cpu":"5m","memory":"32Mi"}}`},
		"have a limit wherever the agent's have, for a quota's sake": {
			"resources: {limits: {cpu: '4', memory: 256Mi}}", `{"limits":{"cpu":"500m","memory":"256Mi"},"requests":{"cpu":"5m","memory":"32Mi"}}`,
		},
		"take no GPU":              {"resources: {limits: {nvidia.com/gpu: '1'}}", `{"requests":{"cpu":"5m","memory":"32Mi"}}`},
		"are podTemplate's to set": {"podTemplate: {spec: {containers: [{name: worker, resources: {limits: {memory: 2Gi}}}]}}", `{"limits":{"memory":"2Gi"}}`},
	} {
		pod, _ := build(t, runWith(t, commandAgent+c.settings))
		expect.Equal(t, rule, encode(workerOf(pod).Resources), c.want)
	}
}

func TestALimitRangeRaisesOnlyTheRequestsThatTheOperatorChose(t *testing.T) {
	options, fitted := workerpod.Options{Image: "worker"}.FitLimitRange(errors.New(
		`pods "p" is forbidden: [minimum cpu usage per Container is 10m, but request is 5m, minimum memory usage per Container is 48Mi, but request is 32Mi]`))
	pod, err := options.Build(&agentrun.Node{Run: runWith(t, commandAgent+"resources: {requests: {cpu: 1m}}")})
	expect.NoError(t, err)
	expect.Equal(t, "fitted", fitted, true)
	expect.Equal(t, "the worker's", encode(workerOf(pod).Resources.Requests), `{"cpu":"10m","memory":"48Mi"}`)
	expect.Equal(t, "the agent's", encode(pod.Spec.Containers[1].Resources.Requests), `{"cpu":"1m"}`)
}

func TestTheSitesStorageRequestServesARunThatNamesNone(t *testing.T) {
	site := workerpod.Site{StorageRequest: resource.MustParse("8Gi")}
	for settings, want := range map[string]string{"": "8Gi", "resources: {limits: {cpu: '1'}}": "8Gi", "resources: {requests: {ephemeral-storage: 2Gi}}": "2Gi"} {
		expect.Equal(t, settings, buildAt(t, site, settings).Containers[1].Resources.Requests.StorageEphemeral().String(), want)
	}
}

func TestAutoscalersAreKeptOffAPodUnlessItsPodTemplateSaysOtherwise(t *testing.T) {
	for template, want := range map[string]string{
		"{}": "false",
		"{spec: {nodeSelector: {cloud.google.com/gke-spot: 'true'}}}":                         "",
		"{metadata: {annotations: {cluster-autoscaler.kubernetes.io/safe-to-evict: 'true'}}}": "true",
	} {
		pod, _ := build(t, runWith(t, commandAgent+"podTemplate: "+template))
		workerpod.MarkEvictable(pod, false)
		expect.Equal(t, template, pod.Annotations["cluster-autoscaler.kubernetes.io/safe-to-evict"], want)
		if !strings.Contains(encode(pod.Spec.NodeSelector), `"kubernetes.io/os":"linux"`) {
			t.Errorf("the pod may land on any node: %v", pod.Spec.NodeSelector)
		}
	}
}
