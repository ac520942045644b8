package workerpod_test

import (
	"testing"

	corev1 "k8s.io/api/core/v1"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/egress"
	"agentrun.dev/agentrun/test/expect"
)

func buildAt(t *testing.T, site workerpod.Site, settings string) corev1.PodSpec {
	t.Helper()
	pod, err := workerpod.Options{Image: "worker", Site: site}.Build(&agentrun.Node{Run: runWith(t, commandAgent+settings)})
	if err != nil {
		t.Fatal(err)
	}
	return pod.Spec
}

func TestThePodChoosesNoUIDWhereTheClusterAssignsOne(t *testing.T) {
	for _, assigned := range []bool{false, true} {
		context := buildAt(t, workerpod.Site{ClusterAssignsUID: assigned}, "image: golang").SecurityContext
		for _, id := range []*int64{context.RunAsUser, context.RunAsGroup, context.FSGroup} {
			if (id == nil) != assigned || !*context.RunAsNonRoot {
				t.Errorf("with ClusterAssignsUID %t got %v", assigned, context)
			}
		}
	}
}

func TestARunsPullSecretsAddToTheSites(t *testing.T) {
	pod := buildAt(t, workerpod.Site{PullSecrets: []string{"site"}}, "podTemplate: {spec: {imagePullSecrets: [{name: own}]}}")
	if len(pod.ImagePullSecrets) != 2 {
		t.Errorf("got %v", pod.ImagePullSecrets)
	}
}

func TestARunsProxyReplacesTheSitesInEitherCase(t *testing.T) {
	proxy, err := egress.ProxyFrom(func(name string) string { return map[string]string{"HTTPS_PROXY": "http://site"}[name] })
	if err != nil {
		t.Fatal(err)
	}
	agent := buildAt(t, workerpod.Site{Proxy: proxy}, "env: [{name: HTTPS_PROXY, value: own}]").Containers[1]
	for name, want := range map[string]string{
		"HTTPS_PROXY": "own", "https_proxy": "", "http_proxy": "http://site",
	} {
		if got := variable(agent, name).Value; got != want {
			t.Errorf("%s is %q, want %q", name, got, want)
		}
	}
}

func TestAProxysPasswordStandsInNoPod(t *testing.T) {
	proxy, err := egress.NewProxy("", "http://me:made-up-password@site")
	expect.NoError(t, err)
	pod := buildAt(t, workerpod.Site{Proxy: proxy}, "")
	expect.NoText(t, "the pod", encode(pod), "made-up-password")
	for _, container := range pod.Containers {
		expect.Equal(t, container.Name+"'s proxy", variable(container, "HTTPS_PROXY").Value, "http://"+workerenv.ProxyAddress)
	}
}
