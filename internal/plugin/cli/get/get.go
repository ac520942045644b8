// Package get is the verb that lists runs.
package get

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/listing"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

type getter struct {
	*listing.Listing
	table *output.Table
	// shown holds each run's last row, so that a watch repeats none.
	shown  map[client.ObjectKey][]string
	family family
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	g := &getter{shown: map[client.ObjectKey][]string{}, family: newFamily()}
	command := &cobra.Command{
		Use:     "get [RUN...]",
		Aliases: []string{"list", "ls"},
		Short:   "List runs, with what each is at or waits for",
		Example: `  # Keep an eye on a team's runs
  kubectl agentrun get -l team=web -w

  # One run's result
  kubectl agentrun get flaky-tests -o jsonpath='{.status.result}'`,
		ValidArgsFunction: s.CompleteNames("AgentRun"),
		RunE:              func(command *cobra.Command, args []string) error { return g.run(command.Context(), args) },
	}
	g.Listing = listing.New(s, command)
	return command
}

func (g *getter) run(ctx context.Context, args []string) error {
	if len(args) > 0 && g.Selective() {
		return errors.New("runs cannot be named together with -A or a selector")
	}
	query, err := g.Prepare()
	if err != nil {
		return err
	}
	g.table = g.Table(g.columns()...)
	named, err := g.Runs(ctx, args)
	switch {
	case err != nil:
		return err
	case len(named) == 1 && !g.Watch && !g.Tabular():
		return g.Format.Print(g.Out, named[0])
	case len(named) > 0 && !g.Watch:
		if g.Tabular() {
			err = g.family.addTrees(ctx, query.Cluster, named)
		}
		return errors.Join(err, g.print(named, nil))
	case len(named) == 1:
		query.Options = follow.Only(client.ObjectKeyFromObject(named[0]))
	}
	unnamed := func(run *v1.AgentRun) bool {
		return len(named) > 0 && !slices.ContainsFunc(named, func(n *v1.AgentRun) bool { return n.Name == run.Name })
	}
	return g.Each(ctx, query, func(update follow.Update[*v1.AgentRun]) error {
		if above := g.family.apply(update); g.Watch && g.Tabular() {
			update.Changed = append(update.Changed, above...)
		}
		return g.print(slices.DeleteFunc(update.Changed, unnamed), slices.DeleteFunc(update.Deleted, unnamed))
	})
}

func (g *getter) print(changed, deleted []*v1.AgentRun) error {
	switch {
	case g.Tabular():
		return g.printRows(changed, deleted)
	case !g.Watch:
		return g.Format.PrintRuns(g.Out, changed)
	}
	for _, run := range slices.Concat(deleted, changed) {
		if err := g.Format.Print(g.Out, run); err != nil {
			return err
		}
	}
	return nil
}

func (g *getter) printRows(changed, deleted []*v1.AgentRun) error {
	now, needs := time.Now(), g.family.needs()
	var rows [][]string
	for _, run := range deleted {
		delete(g.shown, client.ObjectKeyFromObject(run))
		rows = append(rows, g.row(run, listing.Age(run.CreationTimestamp, now), "deleted"))
	}
	for _, run := range changed {
		if !g.Watch || g.isNews(run, needs) {
			rows = append(rows, g.row(run, listing.Age(run.CreationTimestamp, now), g.Detail(run, needs, now)))
		}
	}
	if len(rows) > 0 {
		return g.table.Print(g.Out, rows)
	}
	if !g.Watch {
		g.NoteNone("runs")
	}
	return nil
}

// isNews reports whether a run's row differs from its last in more than the time that has passed.
func (g *getter) isNews(run *v1.AgentRun, needs display.Needs) bool {
	key, row := client.ObjectKeyFromObject(run), g.row(run, "", g.Detail(run, needs, run.CreationTimestamp.Time))
	defer func() { g.shown[key] = row }()
	return !slices.Equal(g.shown[key], row)
}

func (g *getter) columns() []output.Column {
	// A watch cannot know which columns will stay empty.
	sparse := !g.Watch
	columns := []output.Column{{Name: "NAME"}, {Name: "PHASE"}, {Name: "TREE", Sparse: sparse}, {Name: "CHILDREN", Sparse: sparse}, {Name: "TOKENS", Sparse: sparse}, {Name: "AGE"}}
	if g.Wide() {
		columns = append(columns, output.Column{Name: "TURNS"}, output.Column{Name: "PARENT"}, output.Column{Name: "POD"},
			output.Column{Name: "COST"}, output.Column{Name: "USER"})
	}
	return append(columns, output.Column{Name: "DETAIL"})
}

func (g *getter) row(run *v1.AgentRun, age, detail string) []string {
	status := &run.Status
	var tree, pod string
	if len(status.Children) > 0 {
		tree = g.Terminal.Phase(display.Badge(run))
	}
	if status.Execution != nil {
		pod = status.Execution.PodName
	}
	cells := []string{run.Name, g.Terminal.Phase(display.Phase(run)), tree, status.ChildrenDone, display.Tokens(status.Usage), age}
	if g.Wide() {
		cells = append(cells, strconv.FormatInt(status.Usage.Turns, 10), run.Spec.Parent, pod, display.Cost(status.Usage.Cost), agentrun.User(run))
	}
	return g.Row(run, append(cells, detail)...)
}
