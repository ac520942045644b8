//go:build e2e

package dashboard

import (
	"context"
	"fmt"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/story"
)

// There is one price list, so no other test of this package may set prices.
func TestCostIsShownForARunItsTreeAndAgainstBudgets(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	prices := &v1.AgentPriceList{ObjectMeta: metav1.ObjectMeta{Name: v1.PriceListName},
		Spec: v1.AgentPriceListSpec{Models: []v1.ModelPrice{{Name: "priced", Input: "10", Output: "40"}}}}
	expect.NoError(t, ns.Client.Create(t.Context(), prices))
	t.Cleanup(func() { expect.NoError(t, ns.Client.Delete(context.Background(), prices)) })
	budget := func(name string, period v1.BudgetPeriod, most v1.Amount) {
		ns.Create(&v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: name}, Spec: v1.AgentBudgetSpec{Period: period, MaxCost: most}})
	}
	budget("daily", v1.PeriodDay, "0.24")
	budget("monthly", v1.PeriodMonth, "5")
	tenCents := modelserver.Call("finish_task", `{"summary":"Done."}`)
	tenCents.Usage = &modelserver.Usage{Input: 6000, Output: 1000}
	model := ns.NamedModel("priced", modelserver.Anthropic, func(*modelserver.Request) modelserver.Reply { return tenCents })
	ns.Run("a", v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()})
	ns.Succeeds("a")
	ns.Run("a-child", v1.AgentRunSpec{Parent: "a", Prompt: "Begin.", Settings: model.Settings()})

	p := open(t, ns)
	p.sees(`[data-run="a"] .number`, "14.0k", "0.20")
	p.visitRun("a")
	p.sees("#aside dl:nth-of-type(1)", "Cost\n0.10")
	p.sees("#aside dl:nth-of-type(2)", "Cost\n0.20")
	p.looksRight("cost-run")

	p.click(`.top [href="/usage"]`)
	p.sees("#budgets", "Nearly spent", "0.20 of 0.24", "Available", "0.20 of 5.00")
	p.sees("#chart-Cost", "daily: 0.24")
	p.sees("#chart-Cost rect", ": 0.20")
	p.sees("#by-model", "priced", "14,000", "0.20")
	p.looksRight("cost-usage")
}

func TestAPullRequestIsShownWithItsChecksUntilItIsMerged(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	stage := story.New(t, ns, v1.ForgeGitHub, forgeserver.GitHub(t, ns.Host))
	pull := stage.OpenByHand("fix")
	p := open(t, ns)
	p.sees("#runs .pull", "PR #1 opened")
	p.visitRun("fix")
	p.sees(fmt.Sprintf(`.pull[href=%q]`, pull.URL), "PR #1 opened")

	stage.Repo.SetCheck(stage.Head("agentrun/fix"), forge.Check{Name: "ci", State: forge.CheckFailed})
	ns.Trigger(story.Trigger, stage.Spec())
	p.sees(".pull.red", "PR #1 open, checks failed")
	p.looksRight("pull-request")
	stage.Repo.Merge(pull.Number)
	p.sees(".pull", "PR #1 merged")
}

func TestEveryPageTellsNamespacesApart(t *testing.T) {
	t.Parallel()
	web, shop := harness.New(t), harness.New(t)
	for _, ns := range []*harness.Namespace{web, shop} {
		model := ns.Model(modelserver.Anthropic, modelserver.Steps(modelserver.Say("Done in "+ns.Name)))
		ns.Template("of-"+ns.Name, model.Settings())
		ns.Create(&v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: "daily"}, Spec: v1.AgentBudgetSpec{Period: v1.PeriodDay, MaxTokens: new(int64(10_000))}})
		ns.Create(&v1.AgentTrigger{ObjectMeta: metav1.ObjectMeta{Name: "leap-day"},
			Spec: v1.AgentTriggerSpec{Prompt: "Update.", TemplateName: "of-" + ns.Name, Schedule: &v1.ScheduleTrigger{Cron: "0 2 29 2 *"}}})
	}
	p := open(t, web, "-A")

	t.Log("A run starts in the namespace that is chosen, from one of its templates.")
	p.press("n")
	p.choose("#namespace", web.Name)
	p.sees("#template", "of-"+web.Name)
	p.click("#name")
	p.press("chosen" + escape + "/Begin.")
	p.choose("#namespace", shop.Name)
	p.sees("#template", "of-"+shop.Name)
	p.holds(`document.querySelectorAll("#template [value^=of-]").length === 1`)
	p.choose("#template", "of-"+shop.Name)
	p.lacks("#vanished")
	p.looksRight("all-new")
	p.click("#start-run")
	p.sees("#crumbs h1", "chosen")
	p.sees("#status", "Done in "+shop.Name)

	p.click(`.top [href="/triggers"]`)
	p.sees(`[data-trigger="leap-day"] header`, web.Name, shop.Name)
	p.looksRight("all-triggers")

	t.Log("A budget's line is drawn only for its own namespace.")
	p.click(`.top [href="/usage"]`)
	p.sees("#budgets", web.Name, shop.Name)
	p.sees("#by-namespace")
	p.lacks(".chart line")
	p.looksRight("all-usage")
	p.click(`#budgets [href$="` + shop.Name + `"]`)
	p.sees("#chart-Tokens", "daily: 10,000")
	p.sees("#total", "Runs: 1.")
	p.holds(`document.querySelectorAll("#budgets article").length === 1`)
	p.choose("#namespace", web.Name)
	p.sees("#no-usage")
}
