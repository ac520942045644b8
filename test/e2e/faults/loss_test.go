//go:build e2e

package faults

import (
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/workerpod"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

type loss struct {
	name   string
	strike func(*testing.T, *harness.Namespace, *corev1.Pod)
	limits corev1.ResourceList
	// says is part of what the user is told.
	says string
	// crashes is 1 if the loss counts toward maxRestarts.
	crashes int32
}

var losses = []loss{
	{
		name: "frozen process", says: "exited with 137", crashes: 1,
		strike: func(t *testing.T, ns *harness.Namespace, pod *corev1.Pod) { signal(t, ns, pod, "STOP") },
	},
	{
		name: "eviction for its own use of disk", says: "exceeded its local ephemeral storage limit", crashes: 1,
		limits: corev1.ResourceList{corev1.ResourceEphemeralStorage: resource.MustParse("8Mi")},
		strike: inside("head -c 16000000 /dev/zero >/var/tmp/big"),
	},
	{
		name: "deletion", says: "the pod was deleted",
		strike: func(_ *testing.T, ns *harness.Namespace, pod *corev1.Pod) { ns.Delete(pod) },
	},
	{
		name: "forced deletion", says: "the pod was deleted",
		strike: func(_ *testing.T, ns *harness.Namespace, pod *corev1.Pod) {
			ns.Delete(pod, client.GracePeriodSeconds(0))
		},
	},
	{
		name: "eviction by a drain", says: "Eviction API",
		strike: func(t *testing.T, ns *harness.Namespace, pod *corev1.Pod) { expect.NoError(t, evict(ns, pod)) },
	},
	{
		name: "OOM kill", says: "the agent's container exited with 137", crashes: 1,
		limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("56Mi")},
		// Shared memory belongs to no process, so the kernel picks the largest, which is the container's first.
		strike: inside("head -c 64000000 /dev/zero >/dev/shm/big"),
	},
	{
		name: "crash of the agent's container", says: "the agent's container exited with 137", crashes: 1,
		strike: func(t *testing.T, ns *harness.Namespace, pod *corev1.Pod) {
			signalContainer(t, ns, pod, workerpod.AgentContainer, "KILL")
		},
	},
	{
		name: "crash", says: "the worker exited with 137", crashes: 1,
		strike: func(t *testing.T, ns *harness.Namespace, pod *corev1.Pod) { signal(t, ns, pod, "KILL") },
	},
}

func inside(script string) func(*testing.T, *harness.Namespace, *corev1.Pod) {
	return func(t *testing.T, ns *harness.Namespace, pod *corev1.Pod) {
		ns.AwaitContainers(pod)
		// The command may end with the container that it was meant to end.
		output, err := ns.TryKubectl("", "exec", pod.Name, "--", "sh", "-c", script)
		t.Logf("%s in %s: %v %s", script, pod.Name, err, output)
	}
}

func TestALostWorkerIsReplacedOrEndsItsRunAsThePolicySays(t *testing.T) {
	t.Parallel()
	for _, loss := range losses {
		t.Run(loss.name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			names := []string{"replace-waiting", "replace-working", "end-waiting", "end-working"}
			for _, name := range names {
				spec := harness.Listener("first")
				if strings.HasPrefix(name, "end") {
					spec.OnWorkerLoss = v1.WorkerLossEnd
				}
				if loss.limits != nil {
					spec.Resources = &corev1.ResourceRequirements{Limits: loss.limits}
				}
				ns.Run(name, spec)
			}
			before := map[string]*v1.AgentRun{}
			for _, name := range names {
				before[name] = ns.Await(name, harness.Waiting())
				if strings.HasSuffix(name, "working") {
					ns.Send(name, "hold")
					ns.AwaitLog(ns.Pod(before[name]), "holding")
				}
				loss.strike(t, ns, ns.Pod(before[name]))
			}

			loss.checkWaitGoesOn(t, ns, before["replace-waiting"])
			loss.checkTurnGoesOn(t, ns, "replace-working")
			loss.checkEnded(t, ns, "end-waiting", v1.PhaseSuccess, v1.ReasonWaitInterrupted)
			ns.StopListener("end-waiting", "first")
			loss.checkEnded(t, ns, "end-working", v1.PhaseError, v1.ReasonWorkerLost)
			ns.Send("end-working", "again")
			ns.Await("end-working", harness.Waiting(), running(2))
		})
	}
}

func (l loss) checkWaitGoesOn(t *testing.T, ns *harness.Namespace, before *v1.AgentRun) {
	t.Helper()
	after := ns.Await(before.Name, running(2))
	l.checkTold(t, ns, after)
	if !after.Status.WatchdogDeadline.Equal(before.Status.WatchdogDeadline) || after.Status.Turn.Number != 1 {
		t.Errorf("the wait changed with its worker: deadline %v, was %v; turn %d",
			after.Status.WatchdogDeadline, before.Status.WatchdogDeadline, after.Status.Turn.Number)
	}
	if got := after.Status.Execution.Crashes; got != l.crashes {
		t.Errorf("%d crashes are counted, want %d", got, l.crashes)
	}
	ns.StopListener(before.Name, "first")
}

func (l loss) checkTurnGoesOn(t *testing.T, ns *harness.Namespace, name string) {
	t.Helper()
	after := ns.Await(name, running(2), harness.Waiting())
	l.checkTold(t, ns, after)
	if turn := after.Status.Turn.Number; turn != 2 {
		t.Errorf("the interrupted turn 2 went on as turn %d", turn)
	}
	ns.StopListener(name, "first", "hold")
}

func (l loss) checkEnded(t *testing.T, ns *harness.Namespace, name string, phase v1.Phase, reason string) {
	t.Helper()
	run := ns.Await(name, harness.Done())
	expect.Ending(t, run, phase, reason, l.says)
}

func (l loss) checkTold(t *testing.T, ns *harness.Namespace, run *v1.AgentRun) {
	t.Helper()
	expect.Text(t, run.Name+"'s execution.loss", run.Status.Execution.Loss, l.says)
	ns.Eventually("an Event tells of the loss", func() bool {
		return slices.ContainsFunc(ns.Events(run.Name), func(event corev1.Event) bool { return event.Reason == v1.ReasonWorkerLost })
	})
}

func TestCrashesInARowEndARunAtMaxRestartsUntilThatIsRaised(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := v1.AgentRunSpec{Prompt: "go", Settings: harness.Script(`
case $(cat /proc/sys/kernel/hostname) in
  *-[1-4]) kill -KILL $PPID ;;
  *) agentrun finish survived ;;
esac`)}
	// The sandbox is then not PID 1, and its agent can kill it.
	spec.PodTemplate = podTemplate(`{"spec":{"shareProcessNamespace":true}}`)
	spec.Limits = &v1.Limits{MaxRestarts: new(int64(2))}
	ns.Run("a", spec)

	ns.Await("a", harness.Reason(v1.ReasonRestarting))
	run := ns.Await("a", harness.Done())
	expect.Ending(t, run, v1.PhaseError, v1.ReasonLimitReached, "limits.maxRestarts (2)")
	if number := run.Status.Execution.Number; number != 3 {
		t.Errorf("the run had %d executions, want the first and 2 restarts", number)
	}

	ns.Edit("a", func(spec *v1.AgentRunSpec) { spec.Limits.MaxRestarts = new(int64(3)) })
	ns.Send("a", "go on")
	ns.Succeeds("a", harness.Turn(2))
}
