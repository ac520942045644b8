package dashboard

import (
	"cmp"
	"maps"
	"slices"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// phases are those of the one table, in its order.
var phases = slices.SortedFunc(maps.Keys(display.Looks), func(a, b v1.Phase) int {
	return cmp.Or(cmp.Compare(display.Looks[a].Rank, display.Looks[b].Rank), cmp.Compare(a, b))
})

type list struct {
	Filter filter
	Phase  v1.Phase
	Chips  []chip
	// Needs chooses the runs that need a person.
	Needs chip
	// Namespaces is set if the dashboard shows more than one.
	Namespaces []string
	Runs       []runView
	Pager      pager
	// None is set if there are no runs at all.
	None bool
}

// needsPerson stands where a phase would, for the runs that need a person or have a descendant that does.
const needsPerson v1.Phase = "NeedsYou"

// chip chooses a phase, or with an empty one all.
type chip struct {
	Phase v1.Phase
	Count int
	Link  string
}

func newListPage(v *visit) page {
	query := v.request.URL.Query()
	filter, phase := parseFilter(query), v1.Phase(query.Get("phase"))
	return func(now time.Time) content {
		all, needs := v.Board.All(), v.Board.Needs()
		l := list{Filter: filter, Phase: phase, None: len(all) == 0}
		counts, namespaces, byRank := map[v1.Phase]int{}, map[string]bool{}, map[int][]*v1.AgentRun{}
		for _, run := range all {
			namespaces[run.Namespace] = true
			if !filter.matches(run, run.Spec.Parent != "" && v.Board.Run(run.Namespace, run.Spec.Parent) != nil) {
				continue
			}
			for _, chosen := range chipsOf(run, needs.Of(run)) {
				if counts[chosen]++; chosen == phase {
					rank := needs.Rank(run)
					byRank[rank] = append(byRank[rank], run)
				}
			}
		}
		for _, phase := range append([]v1.Phase{""}, phases...) {
			l.Chips = append(l.Chips, chip{phase, counts[phase], linkWith(query, "phase", string(phase))})
		}
		l.Needs = chip{needsPerson, counts[needsPerson], linkWith(query, "phase", string(needsPerson))}
		if v.Namespace == "" {
			l.Namespaces = slices.Sorted(maps.Keys(namespaces))
		}
		runs, pager := paginate(inOrder(byRank, filter, needs), query, pageParameter)
		l.Runs, l.Pager = v.viewsOf(runs, now), pager
		return content{Title: "Runs", Section: "runs", Body: render("list", l)}
	}
}

// chipsOf returns the chips that find a run. Blocked finds it if any of its tree is, whatever its badge says.
func chipsOf(run *v1.AgentRun, needy []*v1.AgentRun) []v1.Phase {
	chips := []v1.Phase{"", display.Badge(run)}
	if len(needy) > 0 {
		chips = append(chips, needsPerson)
	}
	if chips[1] != v1.PhaseBlocked && slices.ContainsFunc(needy, func(run *v1.AgentRun) bool { return run.Status.Phase == v1.PhaseBlocked }) {
		chips = append(chips, v1.PhaseBlocked)
	}
	return chips
}

// inOrder puts those that need attention first and then the newest, but one parent's children as everywhere else.
func inOrder(byRank map[int][]*v1.AgentRun, f filter, needs display.Needs) (runs []*v1.AgentRun) {
	compare := func(a, b *v1.AgentRun) int {
		if order := b.CreationTimestamp.Compare(a.CreationTimestamp.Time); order != 0 {
			return order
		}
		return display.CompareNames(a, b)
	}
	if f.Parent != "" {
		compare = needs.CompareChildren
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		slices.SortFunc(byRank[rank], compare)
		runs = append(runs, byRank[rank]...)
	}
	return runs
}
