package dashboard

import (
	"cmp"
	"net/url"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

// maxTriggerRuns is how many of a trigger's runs are shown. A link leads to the rest.
const maxTriggerRuns = 5

type triggersPage struct {
	*watched[*v1.AgentTrigger]
	Triggers   []triggerView
	Pager      pager
	Namespaced bool
}

type triggerView struct {
	*v1.AgentTrigger
	// Runs are the first of RunCount: those that need a person, and then the newest.
	Runs     []runView
	RunCount int
}

func newTriggersPage(v *visit) page {
	triggers := watch(v, follow.Triggers(v.Cluster, client.InNamespace(v.Namespace)))
	return func(now time.Time) content {
		roots, needs := map[client.ObjectKey][]*v1.AgentRun{}, v.Board.Needs()
		for _, run := range v.Board.All() {
			if key := (client.ObjectKey{Namespace: run.Namespace, Name: run.Labels[v1.TriggerLabel]}); key.Name != "" && run.Spec.Parent == "" {
				roots[key] = append(roots[key], run)
			}
		}
		shown, pager := paginate(triggers.Items, v.request.URL.Query(), pageParameter)
		p := triggersPage{watched: triggers, Pager: pager, Namespaced: v.Namespace == ""}
		for _, trigger := range shown {
			runs := roots[client.ObjectKeyFromObject(trigger)]
			slices.SortFunc(runs, func(a, b *v1.AgentRun) int {
				return cmp.Or(min(len(needs.Of(b)), 1)-min(len(needs.Of(a)), 1), b.CreationTimestamp.Compare(a.CreationTimestamp.Time), display.CompareNames(a, b))
			})
			p.Triggers = append(p.Triggers, triggerView{trigger, v.viewsOf(runs[:min(len(runs), maxTriggerRuns)], now), len(runs)})
		}
		return content{Title: "Triggers", Section: "triggers", Body: render("triggers", p)}
	}
}

// state is a badge's label and colour, and what explains it.
type state struct {
	Label   string
	Colour  display.Colour
	Message string
}

// State says whether the trigger works.
func (t triggerView) State() state {
	switch ready := meta.FindStatusCondition(t.Status.Conditions, v1.ConditionReady); {
	case ready == nil:
		return state{"Not seen yet", display.Grey, ""}
	case ready.Reason == v1.ReasonSuspended:
		return state{"Suspended", display.Grey, ready.Message}
	case ready.Status == metav1.ConditionTrue:
		return state{"Ready", display.Green, ""}
	default:
		return state{"Not ready", display.Red, ready.Message}
	}
}

// RunsLink leads to the list of all the trigger's runs.
func (t triggerView) RunsLink() string {
	return "/?" + url.Values{"namespace": {t.Namespace}, "q": {v1.TriggerLabel + "=" + t.Name}}.Encode()
}
