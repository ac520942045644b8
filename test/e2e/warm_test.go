//go:build e2e

package e2e

import (
	"slices"
	"testing"

	"k8s.io/apimachinery/pkg/api/resource"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

// pool is a namespace whose default template keeps one pod warm. Its install leaves the name of its pod behind.
type pool struct {
	*harness.Namespace
	t        *testing.T
	forge    *harness.Forge
	template *v1.AgentTemplate
}

func newPool(t *testing.T, install string) pool {
	p := pool{t: t, Namespace: harness.New(t)}
	p.forge = harness.NewForge(t, p.Namespace, harness.OverHTTPS)
	p.forge.Commit(harness.ForgeRepository, map[string]string{"lock": "1"})
	workspace := workspaceOf(p.forge)
	workspace.Install = &v1.Install{Run: []string{"cd app; mkdir ignored; hostname | tee ignored/by untracked >~/by; " + install}, KeyFiles: []string{"app/lock"}}
	workspace.Setup = []string{`echo "$AGENTRUN_NAME" >/tmp/set-up-for`}
	p.template = &v1.AgentTemplate{
		ObjectMeta: metav1.ObjectMeta{Name: v1.DefaultTemplateName},
		Spec:       v1.AgentTemplateSpec{Settings: v1.Settings{Workspace: workspace}, Warm: &v1.WarmPool{Replicas: 1}},
	}
	p.Create(p.template)
	return p
}

// prepared returns the name of the pod that waits for a run.
func (p pool) prepared() (name string) {
	p.Eventually("a pod is prepared", func() bool {
		pods := p.Pods("")
		p.Get(p.template.Name, p.template)
		status := p.template.Status
		i := slices.IndexFunc(pods, func(pod corev1.Pod) bool { return slices.Contains(status.WarmPods, pod.UID) })
		if i >= 0 {
			name = pods[i].Name
		}
		return i >= 0 && status.WarmReady == 1 && status.ObservedGeneration == p.template.Generation
	})
	return name
}

func (p pool) ranIn(run *v1.AgentRun, pod, result string) {
	p.t.Helper()
	expect.Equal(p.t, run.Name+"'s pod", run.Status.Execution.PodName+run.Status.Execution.ColdStart, pod)
	expect.Equal(p.t, run.Name+"'s result", run.Status.Result, result)
}

func (p pool) startedCold(run *v1.AgentRun, cause string) {
	p.t.Helper()
	expect.Text(p.t, "the cause", run.Status.Execution.ColdStart, cause)
	p.Eventually("an Event says why", func() bool {
		return slices.ContainsFunc(p.Events(run.Name), func(event corev1.Event) bool { return event.Message == run.Status.Execution.ColdStart })
	})
}

func TestARunTakesAWarmPod(t *testing.T) {
	t.Parallel()
	const look = "cd app; cat ignored/by untracked ~/by | uniq | xargs echo $(cat /tmp/set-up-for README)"
	t.Run("with the remote's head as it is now, unless a key file has changed", func(t *testing.T) {
		t.Parallel()
		p := newPool(t, "")
		first := p.prepared()
		p.forge.Commit(harness.ForgeRepository, map[string]string{"README": "newer"})
		p.Run("a", scriptSpec(look+"; git push -q origin HEAD:agentrun/a"))
		p.ranIn(p.Succeeds("a"), first, "a newer "+first)
		expect.Text(t, "the log", p.Kubectl("logs", "--selector", v1.RunLabel+"=a", "--tail", "-1"), "turn 1 started")

		second := p.prepared()
		p.Run("b", scriptSpec(look))
		p.ranIn(p.Succeeds("b"), second, "b newer "+first)

		p.prepared()
		p.forge.Commit(harness.ForgeRepository, map[string]string{"lock": "2"})
		p.Run("c", scriptSpec("cat app/lock"))
		c := p.Succeeds("c")
		expect.Equal(t, "c's result", c.Status.Result, "2")
		p.startedCold(c, "keyFiles have changed")
		p.Eventually("the pod that was of no use is gone", func() bool { return len(p.Pods("c")) == 1 })
	})
	t.Run("as a child and after a rest, with the agent's changes, which a new pod then gets too", func(t *testing.T) {
		t.Parallel()
		p := newPool(t, "")
		installer := p.prepared()
		p.Patch(p.template, func() {
			p.template.Spec.Resources = &corev1.ResourceRequirements{Requests: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("65Mi")}}
		})
		replacement := p.prepared()
		p.Run("p", scriptSpec(`cd app; case $AGENTRUN_NAME:$AGENTRUN_TURN in
			p:1) echo patch >ignored/patch; rm untracked README; git commit -qam less ;;
			p:2) agentrun spawn c work; agentrun finish spawned ;;
			*) echo more >>log; git fsck 2>/dev/null; echo $(cat ignored/* ~/by log; ls; git log -1 --format=%s) ;;
		esac`))
		p.ranIn(p.Succeeds("p"), replacement, "")
		saw := func(log string) string {
			return installer + " patch " + installer + " " + log + " ignored lock log less"
		}

		pod := p.prepared()
		p.Send("p", "spawn")
		p.ranIn(p.Succeeds("p-c"), pod, saw("more"))
		pod = p.prepared()
		p.Send("p-c", "again")
		p.ranIn(p.Succeeds("p-c", harness.Turn(2)), pod, saw("more more"))

		p.Delete(p.template)
		p.AwaitNoPods("")
		p.Send("p-c", "again")
		expect.Equal(t, "what a new pod has", p.Succeeds("p-c", harness.Turn(3)).Status.Result, saw("more more more"))
	})
	t.Run("and keeps an install that could not be shared", func(t *testing.T) {
		t.Parallel()
		p := newPool(t, "echo changed >README")
		pod := p.prepared()
		p.Run("a", scriptSpec(look))
		a := p.Succeeds("a")
		p.ranIn(a, pod, "a changed "+pod)
		p.Patch(p.template, func() { p.template.Spec.Warm = nil })
		p.AwaitNoPods("")
		p.Delete(p.Pod(a))
		p.AwaitNoPods("a")
		p.Send("a", "again")
		expect.Equal(t, "what a new pod has", p.Succeeds("a", harness.Turn(2)).Status.Result, "a changed "+pod)
	})
	t.Run("only if its own would be the same", func(t *testing.T) {
		t.Parallel()
		p := newPool(t, "")
		pod := p.prepared()
		spec := scriptSpec("true")
		spec.Env = []corev1.EnvVar{{Name: "MINE", Value: "1"}}
		p.Run("a", spec)
		p.startedCold(p.Succeeds("a"), `differs from those of the template "default" in env`)
		expect.Equal(t, "the warm pod", p.prepared(), pod)
	})
}

func TestAWarmPodThatFailsShowsInItsTemplate(t *testing.T) {
	t.Parallel()
	p := newPool(t, "echo no such package; false")
	var warm *metav1.Condition
	p.Eventually("the failure shows", func() bool {
		p.Get(p.template.Name, p.template)
		warm = meta.FindStatusCondition(p.template.Status.Conditions, v1.TemplateWarm)
		return warm != nil && warm.Reason == "PrepareFailed"
	})
	expect.Text(t, "the condition", warm.Message, "no such package")
	p.Patch(p.template, func() { p.template.Spec.Workspace.Install = nil })
	p.prepared()
}
