//go:build e2e

package upgrade

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// A finisher brings a run to Success under the new operator, and checks its work.
type finisher func(*testing.T, *harness.Namespace) *v1.AgentRun

// states are where the upgrade finds a run.
var states = map[string]struct {
	// begin brings a run there, under the old operator.
	begin func(ns *harness.Namespace, name string) finisher
	// keepsPod is set if the old worker finishes the run, since it never rests before. Else a new one takes over its transcript and files.
	keepsPod bool
}{
	"waiting":               {waiting, false},
	"in-a-command":          {inACommand, false},
	"in-a-model-call":       {inAModelCall, true},
	"blocked-on-a-question": {blockedOnAQuestion, false},
	"about-to-spawn":        {aboutToSpawn, false},
	"blocked-without-a-pod": {blockedWithoutAPod, false},
	"hibernated":            {hibernated, false},
}

func stop(name string, heard ...string) finisher {
	return func(_ *testing.T, ns *harness.Namespace) *v1.AgentRun { return ns.StopListener(name, heard...) }
}

func waiting(ns *harness.Namespace, name string) finisher {
	spec := harness.Listener("first")
	// To be replaced is no loss.
	spec.OnWorkerLoss = v1.WorkerLossEnd
	ns.Run(name, spec)
	ns.Await(name, harness.Waiting())
	return func(_ *testing.T, ns *harness.Namespace) *v1.AgentRun {
		ns.Await(name, harness.Waiting(), harness.Execution(2, v1.ExecutionRunning))
		return ns.StopListener(name, "first")
	}
}

func blockedOnAQuestion(ns *harness.Namespace, name string) finisher {
	ns.Run(name, harness.Listener("ask"))
	ns.Await(name, harness.Blocked())
	return func(_ *testing.T, ns *harness.Namespace) *v1.AgentRun {
		ns.Await(name, harness.Blocked(), harness.Execution(1, v1.ExecutionEnded))
		return ns.StopListener(name, "ask")
	}
}

func hibernated(ns *harness.Namespace, name string) finisher {
	spec := harness.Listener("first")
	spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
	ns.Run(name, spec)
	ns.Await(name, harness.Reason(v1.ReasonHibernated))
	ns.AwaitNoPods(name)
	return stop(name, "first")
}

// inACommand also has a message that the old operator stores, and the new one delivers.
func inACommand(ns *harness.Namespace, name string) finisher {
	ns.Run(name, harness.Listener("hold"))
	pod := ns.Pod(ns.Await(name, harness.Phase(v1.PhaseInProgress)))
	ns.AwaitLog(pod, "holding")
	queued := ns.Send(name, "queued")
	ns.AwaitMessage(queued, v1.MessageQueued)
	return func(_ *testing.T, ns *harness.Namespace) *v1.AgentRun {
		ns.Kubectl("exec", pod.Name, "--", "touch", "/tmp/release")
		ns.AwaitMessage(queued, v1.MessageDelivered)
		ns.Await(name, harness.Waiting(), harness.Execution(2, v1.ExecutionRunning))
		return ns.StopListener(name, "hold", "queued")
	}
}

func inAModelCall(ns *harness.Namespace, name string) finisher {
	answer := make(chan struct{})
	model := ns.Model(modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
		if request.Step() == 1 {
			select {
			case <-answer:
			case <-request.Context().Done():
			}
		}
		return modelserver.Steps(harness.Shell("echo one >>notes"), harness.Shell("echo two >>notes; cat notes"), modelserver.Say("Done."))(request)
	})
	ns.Run(name, v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()})
	model.Request(2)
	ns.Await(name, harness.Phase(v1.PhaseInProgress))
	return func(t *testing.T, ns *harness.Namespace) *v1.AgentRun {
		close(answer)
		run := ns.Succeeds(name)
		expect.Text(t, "the file", model.Request(3).Last().Text(), "one\ntwo")
		expect.Equal(t, "the model's calls", run.Status.Usage.ModelCalls, 3)
		return run
	}
}

// blockedWithoutAPod has a new worker go on with a conversation, and a call, that the old one stored.
func blockedWithoutAPod(ns *harness.Namespace, name string) finisher {
	model := ns.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Call("write_file", `{"path":"notes","content":"written before"}`).Think("First a note."),
		harness.Shell("cat notes"), modelserver.Say("Done.")))
	// Thinking is bound to the system prompt and the tools, which a new build may word anew. The agent then leaves it out.
	model.MayRefuse = "invalid `signature` in `thinking` block"
	spec := v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()}
	spec.Approvals, spec.IdleOnCompleteSeconds = &v1.Approvals{Require: []string{"shell"}}, new(int32(0))
	ns.Run(name, spec)
	id := ns.Await(name, harness.Blocked(), harness.Execution(1, v1.ExecutionEnded)).Status.BlockedAction.ID
	return func(t *testing.T, ns *harness.Namespace) *v1.AgentRun {
		ns.Message(v1.AgentMessageSpec{Run: name, Approval: &v1.Approval{ID: id, Decision: v1.Approve}})
		run := ns.Succeeds(name)
		was, is := model.Request(2), model.Request(3)
		expect.Text(t, "the approved call's output", is.Last().Text(), "written before")
		expect.Equal(t, "the earlier call", is.Messages[1].Calls, was.Messages[1].Calls)
		expect.Equal(t, "its result", is.Messages[2], was.Messages[2])
		return run
	}
}

// aboutToSpawn has a child start from, and be merged into, the files that an old worker stored.
func aboutToSpawn(ns *harness.Namespace, name string) finisher {
	ns.Run(name, v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(`
case $AGENTRUN_PARENT/$AGENTRUN_TURN in
  /1) echo parent >notes; agentrun wait ;;
  /2) agentrun spawn child go; agentrun wait --until all_children ;;
  /3) agentrun merge child; agentrun finish "$(xargs <notes)" ;;
  *) echo child >>notes ;;
esac`)})
	ns.Await(name, harness.Waiting())
	return func(t *testing.T, ns *harness.Namespace) *v1.AgentRun {
		ns.Await(name, harness.Execution(2, v1.ExecutionRunning))
		ns.Send(name, "Spawn.")
		run := ns.Succeeds(name)
		expect.Equal(t, "the merged file", run.Status.Result, "parent child")
		_, newWorker := ns.Images()
		expect.Equal(t, "the child's image", ns.Pod(ns.Succeeds(name + "-child")).Spec.Containers[0].Image, newWorker)
		return run
	}
}
