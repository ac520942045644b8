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
	// Namespaces is set if the dashboard shows more than one.
	Namespaces []string
	Runs       []runView
	Pager      pager
	// None is set if there are no runs at all.
	None bool
}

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
		all := v.Board.All()
		l := list{Filter: filter, Phase: phase, None: len(all) == 0}
		counts, namespaces, byRank := map[v1.Phase]int{}, map[string]bool{}, map[int][]*v1.AgentRun{}
		for _, run := range all {
			namespaces[run.Namespace] = true
			if !filter.matches(run, run.Spec.Parent != "" && v.Board.Run(run.Namespace, run.Spec.Parent) != nil) {
				continue
			}
			badge := display.Badge(run)
			counts[""]++
			if counts[badge]++; phase == "" || phase == badge {
				rank := display.LookOf(badge).Rank
				byRank[rank] = append(byRank[rank], run)
			}
		}
		for _, phase := range append([]v1.Phase{""}, phases...) {
			l.Chips = append(l.Chips, chip{phase, counts[phase], linkWith(query, "phase", string(phase))})
		}
		if v.Namespace == "" {
			l.Namespaces = slices.Sorted(maps.Keys(namespaces))
		}
		runs, pager := paginate(inOrder(byRank, filter), query)
		l.Runs, l.Pager = viewsOf(runs, now), pager
		return content{Title: "Runs", Section: "runs", Body: render("list", l)}
	}
}

// inOrder puts those that need attention first and then the newest, but one parent's children as everywhere else.
func inOrder(byRank map[int][]*v1.AgentRun, f filter) (runs []*v1.AgentRun) {
	compare := func(a, b *v1.AgentRun) int {
		if order := b.CreationTimestamp.Compare(a.CreationTimestamp.Time); order != 0 {
			return order
		}
		return display.CompareNames(a, b)
	}
	if f.Parent != "" {
		compare = display.Needs{}.CompareChildren
	}
	for _, rank := range slices.Sorted(maps.Keys(byRank)) {
		slices.SortFunc(byRank[rank], compare)
		runs = append(runs, byRank[rank]...)
	}
	return runs
}
