// Package tree is the verb that shows runs under their parents.
package tree

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/listing"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

// redrawInterval is the least time between two drawings of a watched tree.
const redrawInterval = 200 * time.Millisecond

type drawer struct {
	*listing.Listing
	// root is empty for all trees.
	root  client.ObjectKey
	drawn bool
	needs display.Needs
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	d := &drawer{}
	command := &cobra.Command{
		Use:   "tree [RUN]",
		Short: "Show runs under their parents",
		Long:  "Show runs under their parents, with the children that need attention first. A parent's phase and tokens are those of its whole tree.",
		Example: `  # Watch an orchestrator and its descendants
  kubectl agentrun tree flaky-tests -w`,
		Args:              session.Arguments(0, 1),
		ValidArgsFunction: s.CompleteRun,
		RunE:              func(command *cobra.Command, args []string) error { return d.run(command.Context(), args) },
	}
	d.Listing = listing.New(s, command)
	return command
}

func (d *drawer) run(ctx context.Context, args []string) error {
	query, err := d.Prepare()
	if err != nil {
		return err
	}
	if len(args) > 0 {
		if d.Selective() {
			return errors.New("a run cannot be named together with -A or a selector")
		}
		d.root.Name = session.RunName(args[0])
		if d.root.Namespace, err = d.Namespace(); err != nil {
			return err
		}
	}
	var runs []*v1.AgentRun
	switch {
	case d.Watch:
		return query.Snapshots(ctx, redrawInterval, d.draw)
	case d.root.Name != "":
		runs, err = follow.Tree(ctx, query.Cluster, d.root)
	default:
		runs, err = query.List(ctx)
	}
	if err != nil {
		return err
	}
	return d.draw(runs)
}

func (d *drawer) forest(runs []*v1.AgentRun) ([]display.Tree, error) {
	if d.root.Name == "" {
		return display.Forest(runs), nil
	}
	tree, found := display.Subtree(runs, d.root)
	if !found {
		return nil, fmt.Errorf("there is no run %q in the namespace %q", d.root.Name, d.root.Namespace)
	}
	return []display.Tree{tree}, nil
}

func (d *drawer) draw(runs []*v1.AgentRun) error {
	forest, err := d.forest(runs)
	if err != nil {
		return err
	}
	if !d.Tabular() {
		var ordered []*v1.AgentRun
		for _, tree := range forest {
			ordered = append(ordered, tree.Runs()...)
		}
		return d.Format.PrintRuns(d.Out, ordered)
	}
	if err := d.makeRoom(); err != nil {
		return err
	}
	if len(forest) == 0 {
		d.NoteNone("runs")
		return nil
	}
	var rows [][]string
	now := time.Now()
	d.needs = display.NeedsAmong(runs)
	for _, tree := range forest {
		rows = d.addRows(rows, tree, "", "", now)
	}
	return d.Table(output.Column{Name: "NAME"}, output.Column{Name: "PHASE"}, output.Column{Name: "CHILDREN", Sparse: true},
		output.Column{Name: "TOKENS", Sparse: true}, output.Column{Name: "AGE"}, output.Column{Name: "DETAIL"}).Print(d.Out, rows)
}

// makeRoom clears a terminal for the next drawing of a watch, or sets that apart in a pipe.
func (d *drawer) makeRoom() (err error) {
	switch {
	case d.Watch && d.Terminal.Width > 0:
		_, err = io.WriteString(d.Out, ansi.CursorHomePosition+ansi.EraseScreenBelow)
	case d.drawn:
		_, err = io.WriteString(d.Out, "\n")
	}
	d.drawn = true
	return err
}

func (d *drawer) addRows(rows [][]string, tree display.Tree, branch, trunk string, now time.Time) [][]string {
	run := tree.Run
	rows = append(rows, d.Row(run, branch+run.Name, d.Terminal.Phase(display.Badge(run)), run.Status.ChildrenDone,
		display.Tokens(display.Usage(run)), listing.Age(run.CreationTimestamp, now), d.Detail(run, d.needs, now)))
	for i, child := range tree.Children {
		if i < len(tree.Children)-1 {
			rows = d.addRows(rows, child, trunk+"├─", trunk+"│ ", now)
		} else {
			rows = d.addRows(rows, child, trunk+"└─", trunk+"  ", now)
		}
	}
	return rows
}
