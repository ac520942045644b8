//go:build e2e

package e2e

import (
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestACommandReadsTheMessageThatACancelKeptFromIt(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", scriptSpec(`case $AGENTRUN_TURN in
		1) agentrun wait;;
		2) echo dozing; sleep 3600;;
		*) grep -o '"text":"[a-z]*"' | cut -d'"' -f4 | xargs;;
	esac`))
	run := ns.Await("a", harness.Waiting())
	ns.Send("a", "first")
	ns.AwaitLog(ns.Pod(run), "dozing")
	ns.Eventually("the transcript has the message", func() bool { return strings.Contains(ns.Transcript("a").String(), "first") })
	ns.Edit("a", func(spec *v1.AgentRunSpec) { spec.Cancel = v1.CancelSelf })
	ns.Await("a", harness.Phase(v1.PhaseCancelled))
	ns.Edit("a", func(spec *v1.AgentRunSpec) { spec.Cancel = "" })
	ns.Send("a", "second")
	expect.Equal(t, "what the program read", ns.Succeeds("a", harness.Turn(3)).Status.Result, "first second")
}

func TestASecondAnswerDoesNotLandOnTheNextQuestion(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", scriptSpec(`agentrun ask "Which one?"`))
	answer := v1.AgentMessageSpec{Run: "a", Text: "This.", Answers: ns.Await("a", harness.Blocked()).Status.BlockedAction.ID}
	ns.AwaitMessage(ns.Message(answer), v1.MessageDelivered)
	ns.Await("a", harness.Blocked(), harness.Turn(2))
	expect.Equal(t, "the reason", ns.AwaitMessage(ns.Message(answer), v1.MessageRejected).Reason, v1.ReasonNoSuchQuestion)
}

func TestAWaitForAllChildrenEndsWithTheLastGrandchild(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("p", scriptSpec(`case $AGENTRUN_NAME/$AGENTRUN_TURN in
		p/1) agentrun spawn a go; agentrun wait --until all_children;;
		p/2) agentrun wait --until all_children;;
		p-a/1) agentrun spawn x go; exit 1;;
		p-a-x/1) agentrun wait;;
		*) cat;;
	esac`))
	ns.Await("p", harness.Waiting(), harness.Turn(2))
	ns.Await("p-a-x", harness.Waiting())
	ns.Send("p-a-x", "Stop.")
	if result := ns.Succeeds("p", harness.Turn(3)).Status.Result; !strings.Contains(result, "No child") {
		t.Errorf("the parent was told %s", result)
	}
}
