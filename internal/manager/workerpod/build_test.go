package workerpod_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const commandAgent = "agent: {command: [secret-plan]}\n"

func parse[T any](t *testing.T, text string) *T {
	t.Helper()
	value := new(T)
	if err := yaml.UnmarshalStrict([]byte(text), value); err != nil {
		t.Fatal(err)
	}
	return value
}

func runWith(t *testing.T, settings string) *v1.AgentRun {
	return &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "team", Name: "p", UID: "uid"},
		Spec:       v1.AgentRunSpec{Prompt: "secret-prompt"},
		Status:     v1.AgentRunStatus{Settings: parse[v1.Settings](t, settings), Execution: &v1.Execution{Number: 1, PodName: "p-1"}},
	}
}

func tryBuild(run *v1.AgentRun) (*corev1.Pod, error) {
	return workerpod.Options{Image: "worker", GatewayURL: "https://gateway", GatewayCA: "ca"}.Build(&agentrun.Node{Run: run})
}

func build(t *testing.T, run *v1.AgentRun) (*corev1.Pod, corev1.Container) {
	t.Helper()
	untouched := run.DeepCopy()
	pod, err := tryBuild(run)
	if err != nil || !equality.Semantic.DeepEqual(run, untouched) {
		t.Fatalf("Build changed the run, or failed: %v", err)
	}
	return pod, pod.Spec.Containers[slices.IndexFunc(pod.Spec.Containers, func(c corev1.Container) bool { return c.Name == "agent" })]
}

func workerOf(pod *corev1.Pod) corev1.Container { return pod.Spec.Containers[0] }

func variable(container corev1.Container, name string) (found corev1.EnvVar) {
	// The last of a name wins.
	for _, variable := range container.Env {
		if variable.Name == name {
			found = variable
		}
	}
	return found
}

func volumeAt(pod *corev1.Pod, container corev1.Container, path string) (found corev1.VolumeSource) {
	for _, mount := range container.VolumeMounts {
		for _, volume := range pod.Spec.Volumes {
			if mount.MountPath == path && volume.Name == mount.Name {
				found = volume.VolumeSource
			}
		}
	}
	return found
}

func TestTheWorkersArguments(t *testing.T) {
	for want, change := range map[string]func(*v1.AgentRun){
		"worker --task-id=uid --idle-on-complete=5m0s":                     func(*v1.AgentRun) {},
		"worker --task-id=uid --idle-on-complete=0s":                       func(run *v1.AgentRun) { run.Status.Settings.IdleOnCompleteSeconds = new(int32(0)) },
		"worker --task-id=uid --idle-on-complete=5m0s --skip-initial-turn": func(run *v1.AgentRun) { run.Spec.Prompt = " \n" },
	} {
		run := runWith(t, commandAgent)
		change(run)
		if pod, _ := build(t, run); strings.Join(workerOf(pod).Args, " ") != want {
			t.Errorf("got %q, want %s", workerOf(pod).Args, want)
		}
	}
}

func TestThePodHoldsNoAPICredentialAndNoTextThatTheKubeletWouldExpand(t *testing.T) {
	pod, _ := build(t, runWith(t, commandAgent+"workspace: {setup: [secret-setup]}\nserviceAccountName: builder"))
	if encoded, _ := json.Marshal(pod); strings.Contains(string(encoded), "secret-") || *pod.Spec.AutomountServiceAccountToken {
		t.Errorf("got %s", encoded)
	}
}

func TestOnlyAnotherImageNeedsTheBinaryCopiedIn(t *testing.T) {
	for settings, copies := range map[string]bool{
		"": false, "image: worker": false, "image: golang": true, "podTemplate: {spec: {containers: [{name: agent, image: golang}]}}": true,
	} {
		pod, agent := build(t, runWith(t, commandAgent+settings))
		if len(pod.Spec.InitContainers) > 0 || slices.Contains(agent.Command, "/agentrun/bin/agentrun") != copies ||
			(variable(workerOf(pod), workerenv.InstallDir).Value != "") != copies {
			t.Errorf("with %q the pod has %d init containers and runs %q", settings, len(pod.Spec.InitContainers), agent.Command)
		}
	}
}

func TestPodTemplateCannotDisplaceWhatTheOperatorReasserts(t *testing.T) {
	// reasserted picks what must be the same in every pod.
	reasserted := func(template string) string {
		pod, agent := build(t, runWith(t, commandAgent+"podTemplate: "+template))
		worker := workerOf(pod)
		encoded, _ := yaml.Marshal([]any{
			pod.Name, pod.Namespace, pod.OwnerReferences, pod.Finalizers, pod.Labels[v1.RunLabel], pod.Spec.RestartPolicy, agent.RestartPolicy,
			agent.Command, agent.Args, worker.Command, worker.Args,
			variable(worker, workerenv.GatewayURL), variable(worker, workerenv.GatewayCA), variable(worker, workerenv.RunName),
			volumeAt(pod, worker, "/var/run/agentrun/gateway"),
		})
		return string(encoded)
	}
	for name, template := range map[string]string{
		"its name and namespace": "{metadata: {name: other, namespace: kube-system, finalizers: [a/b]}}",
		"its label":              "{metadata: {labels: {agentrun.dev/run: other}}}",
		"its owner":              "{metadata: {ownerReferences: [{apiVersion: v1, kind: Pod, name: other, uid: other}]}}",
		"its restart policy":     "{spec: {restartPolicy: Always, containers: [{name: agent, restartPolicy: Always}]}}",
		"its command":            "{spec: {containers: [{name: agent, command: [sh]}, {name: worker, command: [sh], args: [--skip-initial-turn]}]}}",
		"its gateway":            "{spec: {containers: [{name: worker, env: [{name: AGENTRUN_GATEWAY_URL, value: x}, {name: AGENTRUN_GATEWAY_CA, value: x}, {name: AGENTRUN_NAME, value: x}]}]}}",
		"its token's volume":     "{spec: {volumes: [{name: agentrun-token, emptyDir: {}}]}}",
		"its token's mount":      "{spec: {volumes: [{name: x, emptyDir: {}}], containers: [{name: worker, volumeMounts: [{name: x, mountPath: /var/run/agentrun/gateway}]}]}}",
		"anything by replacing":  "{spec: {$patch: replace, containers: [{name: sidecar, image: x}, {name: agent, image: worker}]}}",
	} {
		t.Run(name, func(t *testing.T) {
			if got, want := reasserted(template), reasserted("{}"); got != want || !strings.Contains(got, workerpod.TokenAudience) {
				t.Errorf("got\n%s\nwant\n%s", got, want)
			}
		})
	}
}

func TestPodTemplateAddsToThePod(t *testing.T) {
	pod, agent := build(t, runWith(t, commandAgent+
		"podTemplate: {metadata: {labels: {team: a}}, spec: {nodeSelector: {gpu: 'yes'}, containers: [{name: db, image: db}, {name: agent, tty: true}]}}"))
	if pod.Labels["team"] != "a" || pod.Spec.NodeSelector["gpu"] != "yes" || len(pod.Spec.Containers) != 3 || !agent.TTY || agent.Image != "worker" {
		t.Errorf("got %v", pod)
	}
}

func TestABadPodTemplateIsRefusedWithItsFault(t *testing.T) {
	for template, want := range map[string]string{
		"{spec: {nodeSelecter: {}}}":                                                                   `unknown field "spec.nodeSelecter"`,
		"{spec: {containers: [{name: worker, image: celery}]}}":                                        "give a sidecar another name",
		"{spec: {containers: [{name: agent, volumeMounts: [{name: agentrun-token, mountPath: /t}]}]}}": "cannot mount",
		"{spec: {priority: high}}":                                                                     "priority",
		"{spec: {containers: [{name: agent, $patch: delete}]}}":                                        `"agent" cannot be removed`,
		"{spec: {containers: [{image: x}]}}":                                                           "name",
		"{spec: {containers: [null]}}":                                                                 "podTemplate",
		"{spec: {containers: [{name: {a: b}}]}}":                                                       "podTemplate",
		"{spec: {$setElementOrder/containers: [1], containers: [{name: [1]}, {name: [1]}]}}":           "podTemplate",
	} {
		if _, err := tryBuild(runWith(t, commandAgent+"podTemplate: "+template)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("with %s got %v, want %q", template, err, want)
		}
	}
}

func TestTheConfigNamesEachSecretWhereTheKubeletPutsIt(t *testing.T) {
	const settings = `
model: {provider: Anthropic, name: m, apiKeySecretRef: {name: llm, key: apiKey}}
mcpServers: [{name: docs, url: 'https://docs', headers: [{name: Authorization, valueFrom: {secretKeyRef: {name: docs, key: token}}}]}]
workspace: {repositories: [{url: 'https://git/a', secretName: git}]}
env: [{name: TOKEN, valueFrom: {secretKeyRef: {name: own, key: token}}}]
`
	run := runWith(t, settings)
	pod, _ := build(t, run)
	config := workerpod.Config(run, 1)
	for name, secret := range map[string]string{
		config.GetModel().GetApiKeyVariable():                         "llm",
		config.GetMcpServers()[0].GetHeaders()[0].GetSecretVariable(): "docs",
		workerenv.SecretPrefix + "ENV_TOKEN":                          "own",
	} {
		if from := variable(workerOf(pod), name).ValueFrom; from == nil || from.SecretKeyRef.Name != secret || !strings.HasPrefix(name, workerenv.SecretPrefix) {
			t.Errorf("%s comes from %v, want the Secret %s", name, from, secret)
		}
	}
	if source := volumeAt(pod, workerOf(pod), config.GetWorkspace().GetRepositories()[0].GetCredentialsDir()); source.Secret.SecretName != "git" {
		t.Errorf("the repository's credentials come from %v", source)
	}

	pod, _ = build(t, runWith(t, commandAgent+settings))
	if encoded, _ := json.Marshal(pod); strings.Contains(string(encoded), `"llm"`) {
		t.Errorf("a command agent gets the model's key: %s", encoded)
	}
}

func TestWhichModelAPIIsUsed(t *testing.T) {
	for model, want := range map[string]pb.ModelConfig_Api{
		"provider: Anthropic":                                     pb.ModelConfig_API_ANTHROPIC_MESSAGES,
		"provider: OpenAI":                                        pb.ModelConfig_API_OPENAI_RESPONSES,
		"provider: OpenAI, api: ChatCompletions":                  pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS,
		"provider: OpenAI, baseURL: 'http://llm'":                 pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS,
		"provider: OpenAI, baseURL: 'http://llm', api: Responses": pb.ModelConfig_API_OPENAI_RESPONSES,
	} {
		if got := workerpod.Config(runWith(t, "model: {"+model+"}"), 1).GetModel().GetApi(); got != want {
			t.Errorf("with %s got %v, want %v", model, got, want)
		}
	}
}
