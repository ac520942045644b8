//go:build e2e

package e2e

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestACallThatNeedsApprovalRunsOnlyOnceItsIDIsApproved(t *testing.T) {
	t.Parallel()
	for name, tt := range map[string]struct {
		idleSeconds int32
		worker      v1.ExecutionState
	}{
		"while the pod is there": {300, v1.ExecutionRunning},
		"after the pod has gone": {0, v1.ExecutionEnded},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			decide := func(id string, decision v1.Decision, reason string) *v1.AgentMessage {
				return ns.Message(v1.AgentMessageSpec{Run: "a", Text: reason, Approval: &v1.Approval{ID: id, Decision: decision}})
			}
			spec, model := modelSpec(ns, harness.Shell("touch denied"), harness.Shell("touch approved; ls"), modelserver.Say("Done."))
			spec.Approvals, spec.IdleOnCompleteSeconds = &v1.Approvals{Require: []string{"sh*"}}, &tt.idleSeconds
			ns.Run("a", spec)

			first := ns.Await("a", harness.Blocked(), harness.Execution(1, tt.worker)).Status.BlockedAction
			expect.Equal(t, "the blocked action", *first, v1.BlockedAction{ID: first.ID, Kind: v1.BlockedOnApproval, Text: `shell {"command":"touch denied"}`})
			expect.Equal(t, "a wrong id", ns.AwaitMessage(decide("call-0", v1.Approve, ""), v1.MessageRejected).Reason, v1.ReasonNoSuchApproval)
			decide(first.ID, v1.Deny, "Not on a Friday.")
			expect.Text(t, "the denial", model.Request(2).Last().Text(), "denied", "Not on a Friday.")

			second := ns.Await("a", harness.Blocked(), harness.Turn(2)).Status.BlockedAction
			expect.Equal(t, "an old id", ns.AwaitMessage(decide(first.ID, v1.Approve, ""), v1.MessageRejected).Reason, v1.ReasonNoSuchApproval)
			expect.Equal(t, "a mere yes", ns.AwaitMessage(ns.Send("a", "Yes."), v1.MessageQueued).Phase, v1.MessageQueued)
			decide(second.ID, v1.Approve, "")
			ns.Succeeds("a")
			approved := model.Request(3).Last()
			expect.Text(t, "the files", approved.Results[0].Text, "approved")
			expect.NoText(t, "the files", approved.Results[0].Text, "denied")
			// A note on a new pod may come before it.
			expect.Equal(t, "the queued message", approved.Texts[len(approved.Texts)-1], "Yes.")
		})
	}
}
