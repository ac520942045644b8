//go:build e2e

package dashboard

import (
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestAWaitingRunCountsDownAndCanBeMessagedAndCancelled(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", script(`echo "turn $AGENTRUN_TURN got $(cat)"; agentrun wait`))
	p := open(t, ns)
	p.click(`[data-run="a"] a`)
	p.sees("#status", "Waiting", "waiting for events", "watchdog in 2")
	p.lacks("#spinner, .ending, main .green")

	p.press("/hé")
	before := p.sees("#countdown")
	await(p, "another time", `document.querySelector("#countdown").innerText`, func(now string) bool { return now < before })
	p.press("llo\r")
	p.sees(".output", `turn 2 got {"turn":2,"inputs":[{"kind":"user","text":"héllo"`)
	p.sees("#status", "Waiting")

	p.click("#cancel")
	p.click("#cancel-tree")
	p.sees("#status", "Cancelled")
	p.sees("#status", "To go on, choose Undo cancel")
	p.sees("#cancelled")
	p.lacks("#countdown")
	p.click(`[value="undo-cancel"]`)
	p.lacks(`[value="undo-cancel"]`)
	p.click(".composer textarea")
	p.press("back\r")
	p.sees(".output", "turn 3 got", "back")
	p.sees(".stop", "The run was cancelled")
	p.looksRight("brought-back")
	p.click(`.tabs [href$="timeline"]`)
	p.sees("#timeline .end", "Cancelled at")
	p.click(".tabs a")

	ns.Delete(ns.Await("a"))
	p.sees("#missing", "No run a", "It was deleted")
	ns.Run("a", script(`echo another`))
	p.sees(".output", "another")
	p.holds(`!document.body.innerText.includes("héllo")`)
}

func TestAQuestionIsAnsweredFromTheInbox(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", script(`if [ "$AGENTRUN_TURN" = 1 ]; then agentrun ask "Which **branch**?"; else grep -o '"text":"[a-z]*"'; fi`))
	p := open(t, ns)
	p.press("i")
	p.sees(".need strong", "branch")
	p.sees("#waiting", "1")
	p.click(".need textarea")
	p.press("main")
	p.click(".need button")
	p.sees("#ended", "Success", `"text":"main"`)
	p.sees("#nobody", "Nothing needs you")
	p.lacks("#waiting")
}

func TestACallIsDeniedAndTheNextApproved(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	model := ns.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Call("shell", `{"command":"echo first-$((1+1))"}`),
		modelserver.Call("shell", `{"command":"echo second-$((1+1))"}`),
		modelserver.Say("Done.")))
	spec := v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()}
	spec.Approvals = &v1.Approvals{Require: []string{"shell"}}
	ns.Run("a", spec)
	p := open(t, ns)
	p.press("i")
	p.sees(".need .approval pre", "echo first")
	p.looksRight("inbox-approval")
	p.click(".approval textarea")
	p.press("Not that one.")
	p.click(`[value="deny"]`)
	p.sees(".need .approval pre", "echo second")

	p.click(".need header a")
	p.sees(".user", "Denied (", "Not that one.")
	p.click(".composer textarea")
	p.press("Meanwhile.\r")
	p.sees(".queued", "Meanwhile.")

	t.Log("Buttons that the user has moved do not rest when the next frame comes.")
	p.point(`[value="approve"]`)
	p.holds(`new MutationObserver(() => window.rested = true).observe(document.body, {attributeFilter: ["class"]}) ?? true`)
	p.resize(narrowWindow, narrowHeight)
	p.holds(`(JSON.parse = (real => text => (window.heard = true, real(text)))(JSON.parse), true)`)
	p.holds(`window.heard === true`)
	if await(p, "an answer", `!!window.rested`, func(bool) bool { return true }) {
		t.Fatal("the buttons rested")
	}
	p.looksRight("approval")
	p.click(`[value="approve"]`)
	p.sees("#status", "Success")
	p.lacks(".queued, .approval")

	t.Log("A call is folded until it is clicked.")
	p.holds(`!document.body.innerText.includes("second-2")`)
	p.click(`.call:not(.setup, .grey):has(h3 + pre + h3) summary`)
	p.sees(".call[open]", "second-2")
	p.holds(`!document.body.textContent.includes("first-2")`)
}
