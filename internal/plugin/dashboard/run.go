package dashboard

import (
	"context"
	"html/template"
	"time"

	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// maxPills is how many children the bar shows. A link leads to the rest.
const maxPills = 12

// tab renders the middle of a run's page, under the tab's name as Section.
type tab func(run runView) content

// opener starts a tab for one run. What it starts ends with ctx.
type opener func(ctx context.Context, v *visit, run *v1.AgentRun) tab

type runPage struct {
	runView
	Tab                 string
	Body                template.HTML
	Ancestors, Children []runView
	ChildCount          int
	// Canceller is the nearest run whose spec.cancel holds this one.
	Canceller *v1.AgentRun
}

// runPageWith starts its tab anew when the name passes to another run.
func runPageWith(open opener) func(*visit) page {
	return func(v *visit) page {
		namespace, name := v.request.PathValue("namespace"), v.request.PathValue("name")
		var current tab
		var uid types.UID
		stop := func() {}
		return func(now time.Time) content {
			run := v.Board.Run(namespace, name)
			if run == nil {
				stop()
				current = nil
				return content{Title: display.Line(name), Body: render("missing", missing{namespace, name, v.Namespace, v.Board.WasDeleted(namespace, name)})}
			}
			if current == nil || run.UID != uid {
				stop()
				ctx, cancel := context.WithCancel(v.ctx)
				current, uid, stop = open(ctx, v, run), run.UID, cancel
			}
			return v.aroundTab(v.viewOf(run, now), current)
		}
	}
}

type missing struct {
	Namespace, Name, Shown string
	Deleted                bool
}

func (v *visit) aroundTab(run runView, current tab) content {
	middle, children := current(run), v.Board.Children(run.AgentRun)
	p := runPage{runView: run, Tab: middle.Section, Body: middle.Body, Ancestors: v.viewsOf(v.Board.Ancestors(run.AgentRun), run.now), ChildCount: len(children)}
	p.Children = v.viewsOf(children[:min(len(children), maxPills)], run.now)
	var names []string
	for _, child := range p.Children {
		names = append(names, child.Name)
	}
	labels := display.Labels(run.Name, names)
	for i := range p.Children {
		p.Children[i].Label = labels[names[i]]
	}
	for _, above := range append(v.Board.Ancestors(run.AgentRun), run.AgentRun) {
		if above.Spec.Cancel == v1.CancelTree || above.Spec.Cancel != "" && above == run.AgentRun {
			p.Canceller = above
		}
	}
	return content{Title: run.Name + " · " + display.LookOf(run.Badge()).Label, Body: render("run", p), patches: middle.patches}
}

func (p runPage) Cancellable() bool { return steer.Cancellable(p.AgentRun) }

func newDetailsTab(context.Context, *visit, *v1.AgentRun) tab {
	return func(run runView) content { return content{Section: "details", Body: render("details", run)} }
}

func (p runPage) Retryable() bool { return agentrun.Finished(p.AgentRun) }
func (p runPage) Resumable() bool { return steer.CheckResumable(p.AgentRun) == nil }
