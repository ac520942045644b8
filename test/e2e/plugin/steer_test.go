//go:build e2e

package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// family makes a waiting parent p, with a child in each phase at rest.
func (u user) family() {
	u.do("run", "go", "--name", "p", "-l", "team=web", "--", "sh", "-ec", `case $AGENTRUN_NAME in
		p) [ $AGENTRUN_TURN != 1 ] || agentrun spawn a-good x b-waits x c-fails x d-asks x; agentrun wait ;;
		*good) echo fine ;;
		*waits) agentrun wait ;;
		*fails) echo boom; exit 1 ;;
		*asks) [ $AGENTRUN_TURN != 1 ] || agentrun ask "Which one?" ;;
		esac`)
	u.Succeeds("p-a-good")
	u.Await("p-b-waits", harness.Phase(v1.PhaseWaitingForEvents))
	u.Await("p-c-fails", harness.Phase(v1.PhaseError))
	u.Await("p-d-asks", harness.Phase(v1.PhaseBlocked))
	u.Await("p", harness.Phase(v1.PhaseWaitingForEvents), harness.That("done hearing of its children", func(run *v1.AgentRun) bool {
		var heard int32
		for _, child := range run.Status.Children {
			heard += child.Heard
		}
		return heard == 3
	}))
}

func TestATreeCanBeListedSteeredAndCancelled(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.family()

	holds(t, u.do("get", "p"), "WaitingForEvents", "Blocked", "2/4", "until ", "(in ", "waiting for p-b-waits, p-d-asks")
	holds(t, u.do("tree"), "p ", "Blocked", "├─p-d-asks", "asks: Which one?", "├─p-c-fails", "├─p-b-waits", "└─p-a-good")
	holds(t, u.do("tree", "p", "-o", "name"), "/p\n", "/p-d-asks\n", "/p-c-fails\n")
	inbox := u.do("inbox")
	holds(t, inbox, "p-d-asks", "Blocked", "send", "Which one?", "p-c-fails", "Error", "p-a-good", "Success")
	lacks(t, inbox, "p-b-waits", "\np ")
	equal(t, u.do("get", "-l", "team=web", "--field-selector", "spec.parent=", "-o", "name"), "agentrun.agentrun.dev/p\n")
	holds(t, u.do("get", "-A", "-o", "wide"), "NAMESPACE", "POD", u.Name+" ")
	holds(t, u.do("get", "p", "p-a-good", "-o", "yaml"), "kind: AgentRun\n", "name: p\n", "name: p-a-good\n")

	completer := u
	completer.plugin = filepath.Join(t.TempDir(), "kubectl_complete-agentrun")
	must(t, os.Symlink(u.plugin, completer.plugin))
	equal(t, completer.do("logs", "p-c"), "p-c-fails\n:4\n")

	rows, trees, notes := u.start("get", "-w").prints("p-d-asks"), u.start("tree", "p", "-w").prints("p-d-asks"), u.start("inbox", "-w").prints("p-d-asks")
	holds(t, u.do("send", "p-d-asks", "CI is green", "--event"), "queued: the run is waiting for an answer")
	holds(t, u.piping("The first.\r\n").do("send", "p-d-asks", "--wait"), "delivered")
	u.Succeeds("p-d-asks")
	holds(t, u.do("logs", "p-d-asks"), "CI is green", "user (", "): The first.\n")

	holds(t, u.do("cancel", "p", "--dry-run=server"), "cancelled (server dry run)")
	equal(t, u.Await("p").Spec.Cancel, "")
	u.do("cancel", "p", "--self")
	u.Await("p", harness.Phase(v1.PhaseCancelled))
	equal(t, u.Await("p-b-waits").Status.Phase, v1.PhaseWaitingForEvents)
	u.do("cancel", "-l", "team=web")
	u.Await("p-b-waits", harness.Phase(v1.PhaseCancelled))
	for _, watch := range []*process{rows, trees, notes} {
		watch.prints("Cancelled")
		must(t, watch.command.Process.Signal(os.Interrupt))
		watch.exits(130)
	}
	equal(t, strings.Count(rows.out(), "NAME"), 1)

	u.do("cancel", "p", "--undo")
	holds(t, u.do("send", "p", "Go on.", "--wait"), "delivered")
	u.Await("p", harness.Phase(v1.PhaseWaitingForEvents))
}

func TestAnApprovalIsForOneCallThatWasShownOrNamed(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	model := u.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Call("shell", `{"command":"echo $((1+1))nd"}`),
		modelserver.Call("shell", `{"command":"echo $((1+2))rd"}`),
		modelserver.Call("shell", `{"command":"echo $((1+3))th"}`),
		modelserver.Say("Done."),
	))
	u.Template("default", model.Settings())
	u.do("run", "go", "--name", "a", "--require-approval", "shell")
	blocked := func(turn int32) string {
		return u.Await("a", harness.Turn(turn), harness.Phase(v1.PhaseBlocked)).Status.BlockedAction.ID
	}

	id := blocked(1)
	u.start("approve", "a").exits(1, "1+1", "kubectl agentrun approve a "+id)
	u.refused("rejected: the run is not blocked on an approval with this id", "approve", "a", "another")
	holds(t, u.do("approve", "a", id, "--wait"), "delivered")

	blocked(2)
	u.do("deny", "a", "--reason", "Too risky.")
	holds(t, model.Request(3).Last().Text(), "Too risky.")

	blocked(3)
	terminal := u.terminal(80, 24, "approve", "a")
	terminal.shows("1+3", "Approve? [y/N]")
	terminal.enter("y")
	u.Succeeds("a")
	transcript := u.do("logs", "a")
	holds(t, transcript, "result: 2nd", "denied", "result: 4th")
	lacks(t, transcript, "3rd")
	u.refused("needs no approval: it is Success", "deny", "a")
}
