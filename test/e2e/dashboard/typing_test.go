//go:build e2e

package dashboard

import (
	"sync/atomic"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func (p *page) typed(text string) {
	p.t.Helper()
	await(p, text, `document.querySelector(".composer textarea").value`, func(value string) bool { return value == text })
}

func messages(ns *harness.Namespace) []v1.AgentMessage {
	var list v1.AgentMessageList
	ns.List(&list)
	return list.Items
}

func TestADoubleClickDeniesOnlyTheCallThatWasRead(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	model := ns.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Call("shell", `{"command":"cd build\nrm -r cache"}`),
		modelserver.Call("wait_for_events", `{}`),
		modelserver.Call("edit_file", `{"path":"port.go","old_text":"func port() int {\n\treturn 8080\n}","new_text":"func port() int {\n\treturn freePort()\n}"}`)))
	spec := v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()}
	spec.Approvals = &v1.Approvals{Require: []string{"shell", "edit_file"}}
	for _, name := range []string{"a", "b"} {
		ns.Run(name, spec)
		ns.Await(name, harness.Blocked())
	}
	p := open(t, ns)
	p.press("i")
	p.sees(`[data-run="a"] .request`, "cd build\nrm -r cache")
	p.sees("#waiting", "2")
	first := await(p, "a run", `document.querySelector(".need").dataset.run`, func(name string) bool { return name != "" })

	t.Log("The second click comes in the very frame in which the next card has taken the place of the first.")
	x, y := p.point(`.need [value="deny"]`)
	p.holds(clickOnChange(x, y))
	p.check(p.tab.Click(p.ctx, x, y, 2))
	p.holds(`window.clickedAgain === true`)
	ns.Await(first, harness.Waiting())
	p.point(`.need [value="deny"]`)
	expect.Equal(t, "the denials", len(messages(ns)), 1)

	t.Log("A denied call keeps its name, and an edit is a diff.")
	p.visitRun(first)
	p.sees(".call.grey summary", "shell", "denied")
	p.press("/Edit it.\r")
	p.sees(".approval .removed", "-\treturn 8080")
	p.sees(".approval .added", "+\treturn freePort()")
	p.looksRight("edit")
}

func TestTypedTextIsKeptAndAnswersOnlyTheQuestionThatWasRead(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", script(`seq 100; if [ "$AGENTRUN_TURN" -le 3 ]; then agentrun ask "Question $AGENTRUN_TURN?"; else agentrun wait; fi`))
	p := open(t, ns)
	p.visitRun("a")
	p.sees("#question", "Question 1?")
	p.press("/yes")
	p.click(`.top [href="/inbox"]`)
	p.sees(".need", "Question 1?")
	p.typed("yes")
	p.visitRun("a")
	p.typed("yes")

	t.Log("Someone else answers, and the next question shows beside the box.")
	p.click(".composer textarea")
	p.holds(`(document.querySelector(".view").scrollTop = 0) === 0`)
	ns.Send("a", "no")
	p.sees("#question", "Question 2?")
	p.press("\r")
	p.sees("#toast.failed", "the question has changed")
	p.typed("yes")
	expect.Equal(t, "the messages", len(messages(ns)), 1)
	p.press("\r")
	p.sees("#question", "Question 3?")
	p.typed("")

	t.Log("The field vanishes in mid-sentence.")
	p.click(`.top [href="/inbox"]`)
	p.click(".need textarea")
	p.press("Half a ")
	ns.Send("a", "no")
	p.sees("#vanished", "Half a")
	p.looksRight("vanished")
	p.press("rt")
	p.holds(`location.pathname === "/inbox" && !localStorage.theme`)
	p.press(escape + "r")
	p.click(`[data-run="a"] a`)
	p.typed("Half a ")
}

func TestAMessageWhoseReplyIsLostArrivesOnce(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", script(`agentrun wait`))
	ns.Await("a", harness.Waiting())
	var lose atomic.Bool
	p := open(t, ns, losingReplies(t, ns, &lose)...)
	p.visitRun("a/details")
	p.sees("#status", "Waiting")
	lose.Store(true)
	p.press("/Once.\r")
	p.sees("#toast.failed", "may or may not have arrived")
	ns.Await("a", harness.Turn(2))

	lose.Store(false)
	p.visitRun("a/details")
	p.typed("Once.")
	p.press("/\r")
	p.sees("#toast.done", "essage delivered")
	p.typed("")
	expect.Equal(t, "the messages", len(messages(ns)), 1)
}
