//go:build e2e

package plugin

import (
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// costly is a reply that costs 0.10 at the price of TestABudgetHoldsARun.
func costly(reply modelserver.Reply) modelserver.Reply {
	reply.Usage = &modelserver.Usage{Input: 6000, Output: 1000, CacheRead: 10_000}
	return reply
}

// There is one price list, so no other test of a cluster may set prices.
func TestABudgetHoldsARunUntilItIsRaisedAndItsCostOutlivesIt(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	model := u.NamedModel("priced", modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
		if request.Step() < 4 {
			return costly(harness.Shell("echo step >>steps"))
		}
		return costly(modelserver.Say("Done."))
	})
	budget := &v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: "daily"}, Spec: v1.AgentBudgetSpec{Period: v1.PeriodMonth, MaxCost: "0.25"}}
	u.Create(budget)
	budgetIs := func(state v1.BudgetState) {
		u.Eventually("the budget is "+string(state), func() bool { return u.Get("daily", budget) && budget.Status.State == state })
	}
	budgetIs(v1.BudgetAvailable)
	u.Create(&v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"team": "web"}},
		Spec:       v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()},
	})
	u.Await("a", harness.Blocked(), harness.Reason(v1.ReasonModelNotPriced))
	equal(t, len(model.Requests()), 0)

	u.keep(&v1.AgentPriceList{ObjectMeta: metav1.ObjectMeta{Name: v1.PriceListName},
		Spec: v1.AgentPriceListSpec{Models: []v1.ModelPrice{{Name: "priced", Input: "10", Output: "30", CacheRead: "1"}}}})
	held := u.Await("a", harness.Blocked(), harness.Reason(v1.ReasonBudgetSpent))
	equal(t, len(model.Requests()), 3)
	equal(t, held.Status.Usage.Cost, "0.30")
	budgetIs(v1.BudgetSpent)

	u.Patch(budget, func() { budget.Spec.MaxCost = "0.60" })
	equal(t, u.Await("a", harness.Phase(v1.PhaseSuccess)).Status.Usage.Cost, "0.50")
	equal(t, u.do("cp", "a:steps", "-"), strings.Repeat("step\n", 4))
	budgetIs(v1.BudgetNearlySpent)
	holds(t, u.Kubectl("get", "agentbudgets"), "0.50", "0.60", "NearlySpent")

	u.Kubectl("delete", "agentrun", "a")
	holds(t, u.do("usage", "--since", "1d", "--by", "label:team,model", "-o", "csv"), "web,priced,1,5,30000,5000,50000,0.50,0")
	holds(t, u.do("usage"), "NAMESPACE", u.Name, "0.50")
	u.refused("not by", "usage", "--by", "team")

	stranger := u.Name + "-stranger"
	u.admit(stranger)
	u.refused("cannot list agentruns", "usage", "--as", stranger)
	lacks(t, u.do("usage", "-A", "--as", stranger), u.Name)
	u.grant(stranger, "view")
	holds(t, u.do("usage", "-A", "--as", stranger, "-o", "json"), u.Name, `"cost": "0.50"`)
}

func TestATreeAndItsMessagesSayWhoMadeThem(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	ana, bob := u.Name+"-ana", u.Name+"-bob"
	u.grant(ana, "edit")
	u.grant(bob, "edit")
	u.Template("default", harness.Script(`[ "$AGENTRUN_NAME$AGENTRUN_TURN" = p1 ] && agentrun spawn c work; agentrun finish done`))
	u.do("run", "Begin.", "--name", "p", "--as", ana)
	child := u.Await("p-c", harness.Done())
	equal(t, child.Annotations[v1.UserAnnotation], ana)
	holds(t, u.Kubectl("get", "agentrun", "p", "-o", "wide"), ana)
	holds(t, u.do("get", "-o", "wide"), ana)

	u.Kubectl("label", "agentrun", "p", "team=web", "app.kubernetes.io/instance=app")
	u.Await("p", harness.Done())
	u.do("send", "p", "Again.", "--as", bob)
	u.Await("p", harness.Turn(2), harness.Done())
	holds(t, u.do("logs", "p"), ana, "Begin.", bob, "Again.")
	u.Eventually("the label has reached the tree and its message", func() bool {
		return len(strings.Fields(u.Kubectl("get", "agentruns,agentmessages", "-l", "team=web", "-o", "name"))) == 3
	})
	equal(t, strings.TrimSpace(u.Kubectl("get", "agentruns,agentmessages", "-l", "app.kubernetes.io/instance", "-o", "name")), "agentrun.agentrun.dev/p")

	u.Eventually("kubectl replace has gone through", func() bool {
		_, err := u.TryKubectl(`{apiVersion: agentrun.dev/v1, kind: AgentRun, metadata: {name: p}, spec: {prompt: Begin.}}`, "replace", "-f", "-", "--as", bob)
		return err == nil
	})
	u.Eventually("the run has its user back", func() bool {
		var run v1.AgentRun
		return u.Get("p", &run) && run.Annotations[v1.UserAnnotation] == ana
	})
	said, _ := u.TryKubectl("", "annotate", "--overwrite", "agentrun", "p", v1.UserAnnotation+"="+bob, "--as", bob)
	holds(t, said, "cannot be added or changed")
}

func TestAPodGetsOnlyTheListedLabelsOfItsRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Create(&v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Name: "a", Labels: map[string]string{"team": "web", "app": "shop"}},
		Spec:       v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script("true")},
	})
	labels := u.Pod(u.Await("a", harness.Done())).Labels
	equal(t, labels["team"]+","+labels["app"], "web,")
}
