//go:build e2e

package upgrade

import (
	"bytes"
	"os/exec"
	"slices"
	"sync"
	"testing"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestOperatorIsUpgradedUnderRunsThatAllFinish(t *testing.T) {
	cluster := harness.Connect(t)
	newManager, newWorker := cluster.Images()
	upgrade := sync.OnceFunc(func() { harness.Hack(t, "deploy.sh", newManager, newWorker) })
	t.Cleanup(upgrade)
	// So that the CA, too, is one that the old operator made.
	ca := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Namespace: harness.ManagerNamespace, Name: "agentrun-gateway-ca"}}
	expect.NoError(t, cluster.Client.Delete(t.Context(), ca))
	harness.Hack(t, "previous.sh", "deploy")
	oldManager, oldWorker := cluster.Images()
	if oldManager == newManager || oldWorker == newWorker {
		t.Fatalf("the previous operator was deployed already, as %s: run `make dev`", oldManager)
	}

	// A change of a CRD breaks its watches.
	ns := harness.NewForOutages(t)
	finishers, before := map[string]finisher{}, map[string]*v1.AgentRun{}
	for name, state := range states {
		finishers[name] = state.begin(ns, name)
	}
	oldPlugin, transcripts := harness.Hack(t, "previous.sh", "plugin"), map[string]harness.Transcript{}
	for name := range states {
		before[name], transcripts[name] = ns.Await(name), readTranscript(t, oldPlugin, ns, name)
	}

	upgrade()
	expect.Equal(t, "the manager's image", cluster.ManagerPods()[0].Spec.Containers[0].Image, newManager)

	for name, state := range states {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := ns.For(t)
			// An edit shows that the new schema takes the old object, and when the new manager has looked at it.
			ns.Edit(name, func(spec *v1.AgentRunSpec) { spec.TTLSecondsAfterDone = new(int32(3600)) })
			edited := harness.That("edited", func(run *v1.AgentRun) bool { return run.Status.ObservedGeneration == 2 })
			was, is := before[name].Status, ns.Await(name, edited).Status
			expect.Equal(t, "the phase", is.Phase, was.Phase)
			expect.Equal(t, "the watchdog's deadline", is.WatchdogDeadline, was.WatchdogDeadline)
			expect.Equal(t, "the blocked action", is.BlockedAction, was.BlockedAction)

			run := finishers[name](t, ns)
			execution, image := int32(1), oldWorker
			if !state.keepsPod {
				execution, image = 2, newWorker
			}
			expect.Equal(t, "the last execution", run.Status.Execution.Number, execution)
			expect.Equal(t, "the loss of a worker", run.Status.Execution.Loss, "")
			expect.Equal(t, "the last worker's image", ns.Pod(run).Spec.Containers[0].Image, image)
			old, now := transcripts[name], ns.Transcript(name)
			expect.Text(t, "the old transcript", old.String(), "execution 1 started in pod "+was.Execution.PodName, "turn 1 started", "prompt: ")
			if len(now) <= len(old) || !slices.EqualFunc(old, now[:len(old)], func(a, b *pb.Entry) bool { return proto.Equal(a, b) }) {
				t.Errorf("the transcript was\n%v\nand does not go on from there:\n%v", []*pb.Entry(old), []*pb.Entry(now))
			}
		})
	}
}

// readTranscript uses a plugin's JSON, since the old gateway does not take the sign-in of today's client.
func readTranscript(t *testing.T, plugin string, ns *harness.Namespace, name string) (entries harness.Transcript) {
	t.Helper()
	logs := exec.CommandContext(t.Context(), plugin, "logs", name, "--namespace", ns.Name, "--output", "json")
	logs.Stderr = t.Output()
	output, err := logs.Output()
	expect.NoError(t, err)
	for line := range bytes.Lines(output) {
		entry := &pb.Entry{}
		expect.NoError(t, protojson.Unmarshal(line, entry))
		entries = append(entries, entry)
	}
	return entries
}
