//go:build e2e

package dashboard

import (
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

const plan = "Three tests fail more than once in 50 runs:\n\n" +
	"| Test | Failures | Likely cause |\n|---|--:|---|\n" +
	"| `TestCheckout` | 9 | a shared port |\n| `TestSearch` | 4 | the order of a map |\n| `TestUpload` | 2 | a fixed sleep |\n\n" +
	"They share no code, so **one agent takes each**. Others will check the docs and the linter."

// team starts an orchestrator whose children come to rest in every phase.
func team(ns *harness.Namespace) {
	model := ns.Model(modelserver.Anthropic, modelserver.Steps(
		modelserver.Say("I'll run the suite repeatedly, to see which tests are flaky.").Call("shell", `{"command":"echo go test -count=50 ./..."}`),
		modelserver.Say(plan).Call("wait_for_events", `{}`),
		modelserver.Say("`search` is fixed. I'm waiting for the others.").Call("wait_for_events", `{}`),
		modelserver.Call("wait_for_events", `{}`), modelserver.Call("wait_for_events", `{}`), modelserver.Call("wait_for_events", `{}`)))
	ns.Run("flaky-tests", v1.AgentRunSpec{Prompt: "Find the three flakiest tests, and have one agent fix each.", Settings: model.Settings()})
	ns.Await("flaky-tests", harness.Phase(v1.PhaseWaitingForEvents))
	child := func(name, prompt, text string, phase v1.Phase) {
		ns.Run("flaky-tests-"+name, v1.AgentRunSpec{Parent: "flaky-tests", Prompt: prompt, Settings: harness.Script(text)})
		ns.Await("flaky-tests-"+name, harness.Phase(phase))
	}
	child("bench", "Check that nothing got slower.", `sleep 3600`, v1.PhaseInProgress)
	child("search", "Fix TestSearch.", `agentrun finish "Sorted the results before comparing them."`, v1.PhaseSuccess)
	child("upload", "Fix TestUpload.", `agentrun wait`, v1.PhaseWaitingForEvents)
	child("lint", "Run the linter on the changes.", `agentrun finish --failed "The linter's config is missing."`, v1.PhaseError)
	child("checkout", "Fix TestCheckout.", `agentrun ask "May I change the port in docker-compose.yml too?"`, v1.PhaseBlocked)
	ns.Run("flaky-tests-docs", v1.AgentRunSpec{Parent: "flaky-tests", Prompt: "Update the docs.", TemplateName: "writer"})
}

func children(names ...string) []string {
	for i := range names {
		names[i] = "flaky-tests-" + names[i]
	}
	return names
}

func TestATreeShowsEveryPhaseOnEveryPage(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	p := open(t, ns)
	p.sees("#no-runs", "No runs yet")
	team(ns)
	ns.Run("old-release", v1.AgentRunSpec{Prompt: "Prepare the release notes.", Cancel: v1.CancelTree, Settings: harness.Script("true")})
	inOrder := children("checkout", "lint", "bench", "upload", "docs", "search")

	t.Log("The list shows roots, and an orchestrator by its tree.")
	p.lists("#runs", "flaky-tests", "old-release")
	p.sees(`[data-run="flaky-tests"] .badge`, "Blocked")
	p.click("#with-children input")
	for phase, name := range map[v1.Phase]string{
		v1.PhasePending: "flaky-tests-docs", v1.PhaseInProgress: "flaky-tests-bench", v1.PhaseWaitingForEvents: "flaky-tests-upload",
		v1.PhaseBlocked: "flaky-tests-checkout", v1.PhaseSuccess: "flaky-tests-search", v1.PhaseError: "flaky-tests-lint", v1.PhaseCancelled: "old-release",
	} {
		p.sees(`[data-run="`+name+`"] .badge`, display.Looks[phase].Label)
		p.shows(`[data-run="`+name+`"]`, phase)
	}
	p.looksRight("list")

	t.Log("Filters are in the address.")
	p.click("#chip-Error")
	p.lists("#runs", "flaky-tests-lint")
	p.holds(`location.search === "?children=yes&phase=Error"`)
	p.visit("/?q=TESTUPLOAD")
	p.lists("#runs", "flaky-tests-upload")

	t.Log("The inbox has first what needs a person.")
	p.press("i")
	p.holds(`document.querySelector("#inbox [data-run]").dataset.run === "flaky-tests-checkout" && document.title.startsWith("(")`)
	p.lists("#ended", "flaky-tests-lint", "old-release", "flaky-tests-search")
	p.looksRight("inbox")

	t.Log("A run's page has its own phase below, and its tree's above.")
	p.visitRun("flaky-tests")
	p.sees("#badge", "Blocked")
	p.sees("#status", "Waiting", "waiting for flaky-tests-bench")
	p.sees("#transcript", "flaky-tests-checkout is Blocked")
	p.sees(".agent table", "TestCheckout")
	p.sees("#aside", "Model calls", "Input tokens")
	// Children made within one second are in the order of their names.
	p.holds(visible("#children [data-run]", "e.dataset.run") + `.join().match(/^[^,]*checkout,[^,]*docs,[^,]*lint,[^,]*bench,[^,]*upload,[^,]*search$/) !== null`)
	p.looksRight("run")
	p.hover(`#children [data-run="flaky-tests-checkout"] a`)
	p.sees(".card", "Fix TestCheckout.", "May I change the port")
	p.looksRight("card")

	t.Log("The timeline says what woke each wait.")
	p.hover("#crumbs h1")
	p.press("2")
	p.sees("#wakes", "child flaky-tests-search is Success", "child flaky-tests-lint is Error")
	for _, name := range inOrder {
		p.sees(`#timeline [data-run="`+name+`"] a`, strings.TrimPrefix(name, "flaky-tests-"))
	}
	p.sees(`[data-run="flaky-tests"] .wake`, "Woken by: child flaky-tests-search")
	p.sees(`[data-run="flaky-tests-checkout"] .bar.yellow`, "Blocked from")
	p.looksRight("timeline")

	t.Log("The keyboard leads down to a child, and back up.")
	p.press("j\r")
	p.sees("#crumbs h1", "flaky-tests-checkout")
	p.sees("#crumbs a", "flaky-tests")
	p.sees(".ending", "May I change the port")
	p.looksRight("question")
	p.press("u")
	p.click("#all-children")
	p.sees("#list h1", "Children of flaky-tests")
	p.holds(`document.querySelectorAll("#runs [data-run]").length === 6`)

	t.Log("A cancel of the run alone leaves its children, and one of the tree does not.")
	p.visitRun("flaky-tests")
	p.click("#cancel")
	p.looksRight("cancel")
	p.click("#cancel-self")
	// The page may show the cancel before its reply is in, and until then the form sends nothing more.
	p.sees("#toast.done", "but not its descendants")
	p.sees("#status", "Cancelled")
	p.sees("#badge", "In progress")
	p.click("#cancel")
	p.click("#cancel-tree")
	p.shows(`#children [data-run="flaky-tests-bench"] a`, v1.PhaseCancelled)
	p.lacks("#cancel")
}
