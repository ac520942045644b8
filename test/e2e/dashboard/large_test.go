//go:build e2e

package dashboard

import (
	"fmt"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

func TestTheListsControlsMatchItsFilterAndBackKeepsItsPlace(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	for i := range 40 {
		ns.Run(fmt.Sprint("run-", i), v1.AgentRunSpec{Prompt: fmt.Sprintf("Set retries=%d.", i+10), Cancel: v1.CancelSelf})
	}
	ns.Run("stuck", v1.AgentRunSpec{TemplateName: "missing"})
	p := open(t, ns)
	p.sees("#runs tbody tr:first-child", "stuck", "Needs you")
	searching := func(text string) {
		t.Helper()
		p.holds(fmt.Sprintf(`document.querySelector("#search").value === %q && (new URLSearchParams(location.search).get("q") ?? "") === %[1]q`, text))
	}
	p.press("/retries=13" + escape)
	p.lists("#runs", "run-3")
	searching("retries=13")
	p.press("r")
	p.sees("#chip-all", "41")
	searching("")
	p.holds(`history.back() ?? true`)
	p.lists("#runs", "run-3")
	searching("retries=13")

	p.press("r")
	p.sees("#chip-all", "41")
	x, y := p.point("#chip-NeedsYou")
	p.press("/stu")
	p.check(p.tab.Click(p.ctx, x, y, 1))
	p.sees("#chip-NeedsYou[aria-current]", "1")
	searching("stu")

	p.visit("/")
	p.sees("#chip-all", "41")
	p.click("#runs tbody tr:last-child a")
	p.sees("#status", "Undo cancel")
	p.holds(`history.back() ?? true`)
	p.holds(`document.querySelector("#list").scrollTop > 500`)
}

func TestALargeTreeWithLongNamesCanBeReadOnAPhone(t *testing.T) {
	t.Parallel()
	const root, stem = "migrate-the-billing-service", "migrate-the-billing-service-fix-flaky-tests-in-package-"
	ns := harness.New(t)
	ns.Run(root, script(`[ "$AGENTRUN_TURN" = 1 ] || sleep 3600; agentrun wait`))
	ns.Await(root, harness.Waiting())
	for i := range 30 {
		ns.Run(fmt.Sprintf("%s%02d", stem, i), v1.AgentRunSpec{Parent: root, Cancel: v1.CancelSelf})
	}
	ns.Run(stem+"30", v1.AgentRunSpec{Parent: root, Prompt: "Begin.", Settings: harness.Script(`agentrun ask "Which **one**?"`)})
	ns.Await(stem+"30", harness.Blocked())
	p := open(t, ns)

	t.Log("A working parent whose child asks is marked, and found.")
	p.click("#chip-Blocked")
	p.sees(`#runs [data-run="`+root+`"]`, "In progress", "Needs you", stem+"30 needs you")
	p.looksRight("large-list")
	p.visit("/?q=package-30")
	p.sees("#runs .detail", "asks: Which one?")

	p.visitRun(root)
	p.sees("#children .hover:first-child", "30")
	p.holds(`new Set(` + visible(".pill", "e.innerText") + `).size === 12`)
	p.looksRight("large-run")
	p.resize(narrowWindow, narrowHeight)
	p.holds(`document.querySelector(".view").clientHeight > innerHeight / 3`)
	p.click(`.tabs [href$="timeline"]`)
	p.sees("#wakes td:first-child", ":")
	p.sees("#timeline .lane", "fix-flaky-tests-in-package-29")
	p.looksRight("large-timeline")
}

func TestEveryWakeIsOnSomePage(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", script(`agentrun wait`))
	for turn := range int32(52) {
		ns.Await("a", harness.Turn(turn+1), harness.Waiting())
		ns.Send("a", "Again.")
	}
	p := open(t, ns)
	p.visitRun("a/timeline")
	p.sees("#wakes-pager", "1–50 of 52")
	p.click("#earlier-wakes")
	p.sees("#wakes-pager", "51–52 of 52")
}
