package controllers_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/memcluster"
)

func podAsWorker(pod *corev1.Pod) agentrun.Worker {
	return agentrun.Worker{Run: types.NamespacedName{Namespace: pod.Namespace}, PodName: pod.Name, PodUID: pod.UID}
}

// preparedPool returns a cluster whose default template has so many pods prepared.
func preparedPool(t *testing.T, replicas int32) *memcluster.Cluster {
	c := memcluster.New(t)
	must(t, c.Create(t.Context(), &v1.AgentTemplate{
		ObjectMeta: metav1.ObjectMeta{Namespace: memcluster.Namespace, Name: v1.DefaultTemplateName},
		Spec:       v1.AgentTemplateSpec{Warm: &v1.WarmPool{Replicas: replicas}},
	}))
	m := c.NewManager()
	m.Settle()
	over, cancel := context.WithCancel(t.Context())
	cancel()
	for _, pod := range memcluster.All[*corev1.Pod](c) {
		if _, err := m.AwaitRun(over, podAsWorker(pod)); !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
	}
	m.Settle()
	expect.Equal(t, "warmReady", memcluster.All[*v1.AgentTemplate](c)[0].Status.WarmReady, replicas)
	return c
}

// Two managers with stale caches overtake each other, and lose the answers to their writes.
func TestNoWarmPodServesTwoRunsAndNoRunHasTwoPods(t *testing.T) {
	t.Parallel()
	const replicas, runs = 3, 5
	var warm, lost int
	for seed := range uint64(60) {
		c, random := preparedPool(t, replicas), rand.New(rand.NewPCG(seed, 0))
		managers := []*memcluster.Manager{c.NewManager(), c.NewManager()}
		lag := func(_ client.Object, behind int) int { return random.IntN(behind + 1) }
		served := map[types.UID]string{}
		// admitted returns how many runs have a pod that the gateway would let in.
		admitted := func() (count int) {
			judge := c.NewManager()
			for _, run := range memcluster.All[*v1.AgentRun](c) {
				var own []string
				for _, pod := range memcluster.All[*corev1.Pod](c) {
					worker := podAsWorker(pod)
					worker.Run.Name, worker.RunUID = run.Name, run.UID
					if _, err := judge.Authorize(t.Context(), worker); err != nil {
						continue
					}
					if other, known := served[pod.UID]; known && other != run.Name {
						t.Fatalf("seed %d: %s serves %s and %s", seed, pod.Name, other, run.Name)
					}
					served[pod.UID], own = run.Name, append(own, pod.Name)
				}
				if count += len(own); len(own) > 1 {
					t.Fatalf("seed %d: %s has the pods %v", seed, run.Name, own)
				}
			}
			return count
		}
		overtaking := false
		for i, m := range managers {
			m.AroundWrite = func(write func() error) error {
				if !overtaking && random.IntN(3) == 0 {
					overtaking = true
					managers[1-i].SyncSome(lag)
					_ = managers[1-i].Reconcile()
					overtaking = false
				}
				err := write()
				if admitted(); err == nil && random.IntN(5) == 0 {
					return errCrashed
				}
				return err
			}
		}
		for round := range 2 * runs {
			if round < runs {
				c.Start(fmt.Sprint("run-", round), v1.AgentRunSpec{Prompt: "go"})
			}
			m := managers[random.IntN(2)]
			m.SyncSome(lag)
			_ = m.Reconcile()
		}
		c.NewManager().Settle()
		expect.Equal(t, fmt.Sprint("the runs with a pod, seed ", seed), admitted(), runs)
		expect.Equal(t, fmt.Sprint("the pods, seed ", seed), len(memcluster.All[*corev1.Pod](c)), runs+replicas)
		for _, run := range memcluster.All[*v1.AgentRun](c) {
			if execution := run.Status.Execution; execution.Warm {
				warm++
			} else if execution.Number > 1 {
				lost++
				expect.Text(t, "the cause", execution.ColdStart, "another run has taken it")
				expect.Equal(t, "the loss", execution.Loss, "")
			}
		}
	}
	if warm < 100 || lost == 0 {
		t.Errorf("%d runs took a warm pod and %d lost one, so the races are not being met", warm, lost)
	}
}

func TestARunThatTakesNoWarmPodSaysWhy(t *testing.T) {
	t.Parallel()
	c := preparedPool(t, 1)
	m := c.NewManager()
	for _, step := range []struct {
		name     string
		settings v1.Settings
		want     string
	}{
		{"other", v1.Settings{Image: "other", Instructions: "Be brief.", Env: []corev1.EnvVar{{Name: "A"}}}, `the run's pod differs from those of the template "default" in image, env`},
		{"same", v1.Settings{Instructions: "Be brief.", IdleOnCompleteSeconds: new(int32(0)), Workspace: &v1.Workspace{Setup: []string{"true"}}}, ""},
		{"late", v1.Settings{}, `the template "default" has no warm pod ready`},
	} {
		c.Start(step.name, v1.AgentRunSpec{Prompt: "go", Settings: step.settings})
		m.Settle()
		execution := c.Run(step.name).Status.Execution
		expect.Equal(t, step.name+"'s cause", execution.ColdStart, step.want)
		expect.Equal(t, step.name+" being warm", execution.Warm, step.want == "")
	}
}

func TestAWarmPodThatGoesBeforeItIsReadyIsNoLoss(t *testing.T) {
	t.Parallel()
	c := preparedPool(t, 2)
	m := c.NewManager()
	c.Start("a", v1.AgentRunSpec{Prompt: "go", Settings: v1.Settings{OnWorkerLoss: v1.WorkerLossEnd}})
	m.Settle()
	must(t, c.Delete(t.Context(), c.Pod("a")))
	m.Settle()
	status := c.Run("a").Status
	expect.Equal(t, "the run", fmt.Sprint(status.Phase, " ", status.Execution.Number, " ", status.Execution.Warm, " ", status.Execution.Crashes), "Pending 2 false 0")
	expect.Equal(t, "its pod's run", c.Pod("a").Labels[v1.RunLabel], "a")
}

func TestOnlyAPodThatItsTemplateListsMayPrepareForOthers(t *testing.T) {
	t.Parallel()
	c := preparedPool(t, 1)
	prepared := memcluster.All[*corev1.Pod](c)[0]
	forged := prepared.DeepCopy()
	forged.Name = "a-copy"
	must(t, c.Create(t.Context(), forged))
	m := c.NewManager()
	for _, pod := range []*corev1.Pod{prepared, forged} {
		if _, err := m.AuthorizeWarm(t.Context(), podAsWorker(pod)); err == nil {
			t.Errorf("%s may prepare", pod.Name)
		}
	}
	c.Start("a", v1.AgentRunSpec{Prompt: "go"})
	m.Settle()
	expect.Equal(t, "the run's pod", c.Pod("a").UID, prepared.UID)
	if c.Get(t.Context(), client.ObjectKeyFromObject(forged), forged) == nil {
		t.Error("the copy is still there")
	}
}
