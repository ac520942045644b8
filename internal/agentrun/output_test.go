package agentrun_test

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func wantsOutput(schema string) option {
	return func(spec *v1.AgentRunSpec) { spec.OutputSchema = &runtime.RawExtension{Raw: []byte(schema)} }
}

func TestOutput(t *testing.T) {
	object := wantsOutput(`{"type":"object"}`)
	with := func(output string) *pb.TurnEnded {
		ended := finished("done", true)
		ended.GetFinished().Output = output
		return ended
	}
	rules{
		"the output stands in status until the next turn": func(w *world) {
			r := w.working(object).end(with(`{"n":3}`)).is(v1.PhaseSuccess, v1.ReasonTaskFinished)
			equal(w, "the output", string(r.Status.Output.Raw), `{"n":3}`)
			r.tell("more")
			equal(w, "the output", r.Status.Output, nil)
		},
		"an agent that stops without one is asked twice, with no ending between, and then fails": func(w *world) {
			r := w.working(callsModel, object).end(stopped).end(stopped)
			equal(w, "the phases", r.phases, []v1.Phase{v1.PhasePending, v1.PhaseInProgress})
			contains(w, "the reminder", r.inputs[2].GetText(), "finish_task")
			r.end(stopped).is(v1.PhaseError, v1.ReasonOutputMissing)
		},
		"a command is not run again for it": func(w *world) { w.working(object).end(stopped).is(v1.PhaseError, v1.ReasonOutputMissing) },
		"an output that status cannot hold is none": func(w *world) {
			w.working(object).end(with(`{"n":`)).is(v1.PhaseError, v1.ReasonOutputMissing)
		},
		"a wait that ends with its pod is no success": func(w *world) {
			w.working(object, endsWithPod).wait().drain().is(v1.PhaseError, v1.ReasonOutputMissing)
		},
		"a failure needs none": func(w *world) { w.working(object).end(failed).is(v1.PhaseError, v1.ReasonTaskFailed) },
		"an invalid schema ends the run before it has a pod": func(w *world) {
			r := w.create("p", wantsOutput(`{"type":"integr"}`)).is(v1.PhaseError, v1.ReasonInvalidSettings)
			contains(w, "the message", r.Status.Message, "integr")
			equal(w, "the execution", r.Status.Execution, nil)
		},
	}.check(t)
}
