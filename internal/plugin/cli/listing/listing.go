// Package listing holds what the verbs that list runs share: their flags, and their way to the runs.
package listing

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/util/duration"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

const wide = "wide"

// Listing is one verb's flags.
type Listing struct {
	*session.Session
	Format        *output.Format
	AllNamespaces bool
	Watch         bool
	// Terminal is set by Prepare.
	Terminal output.Terminal

	labels, fields string
	noHeaders      bool
}

// New gives a command the flags of a listing.
func New(s *session.Session, command *cobra.Command) *Listing {
	l := &Listing{Session: s, Format: output.AddFormat(command, wide)}
	flags := command.Flags()
	flags.BoolVarP(&l.AllNamespaces, "all-namespaces", "A", false, "List the runs of every namespace")
	flags.StringVarP(&l.labels, "selector", "l", "", "Select runs by label, such as team=web")
	flags.StringVar(&l.fields, "field-selector", "", "Select runs by status.phase or spec.parent")
	flags.BoolVarP(&l.Watch, "watch", "w", false, "Go on printing what changes")
	flags.BoolVar(&l.noHeaders, "no-headers", false, "Leave out the headers")
	return l
}

// Wide reports whether every column is wanted, and wanted whole.
func (l *Listing) Wide() bool { return l.Format.Name() == wide }

// Tabular reports whether the output is a table.
func (l *Listing) Tabular() bool { return l.Wide() || l.Format.Name() == "" }

// Selective reports whether the flags select runs, or widen the search.
func (l *Listing) Selective() bool { return l.AllNamespaces || l.labels != "" || l.fields != "" }

// Prepare checks the flags, and returns the runs' query.
func (l *Listing) Prepare() (query follow.Query[*v1.AgentRun], err error) {
	l.Terminal = output.TerminalOf(l.Out)
	if !l.Tabular() {
		if err := l.Format.Check(); err != nil {
			return query, err
		}
	}
	options := &client.ListOptions{}
	if options.LabelSelector, err = labels.Parse(l.labels); err != nil {
		return query, fmt.Errorf("--selector: %w", err)
	}
	if options.FieldSelector, err = fields.ParseSelector(l.fields); err != nil {
		return query, fmt.Errorf("--field-selector: %w", err)
	}
	cluster, namespace, err := l.Connect()
	if !l.AllNamespaces {
		options.Namespace = namespace
	}
	query = follow.Runs(cluster, options)
	query.Lost = func(err error) { output.Note(l.ErrOut, "Lost the API server, and trying again: %v", err) }
	return query, err
}

// Each passes on the runs as they are and, with --watch, each later update.
func (l *Listing) Each(ctx context.Context, query follow.Query[*v1.AgentRun], receive func(follow.Update[*v1.AgentRun]) error) error {
	return query.Follow(ctx, func(update follow.Update[*v1.AgentRun]) error {
		if err := receive(update); err != nil || l.Watch {
			return err
		}
		return follow.ErrStop
	})
}

// Table returns a table with these columns, after that of the namespace if Row adds one.
func (l *Listing) Table(columns ...output.Column) *output.Table {
	if l.AllNamespaces {
		columns = append([]output.Column{{Name: "NAMESPACE"}}, columns...)
	}
	table := &output.Table{Columns: columns, NoHeaders: l.noHeaders}
	if !l.Wide() {
		table.Width = l.Terminal.Width
	}
	return table
}

// Row returns a run's row of a Table.
func (l *Listing) Row(run *v1.AgentRun, cells ...string) []string {
	if l.AllNamespaces {
		return append([]string{run.Namespace}, cells...)
	}
	return cells
}

// NoteNone says that the listing is empty.
func (l *Listing) NoteNone(what string) {
	if namespace, err := l.Namespace(); err == nil && !l.AllNamespaces {
		output.Note(l.ErrOut, "No %s found in %s namespace.", what, namespace)
	} else {
		output.Note(l.ErrOut, "No %s found.", what)
	}
}

// Age is the time since an instant, as kubectl shows it.
func Age(since metav1.Time, now time.Time) string { return duration.HumanDuration(now.Sub(since.Time)) }
