// Package inbox is the verb that lists the current notifications.
package inbox

import (
	"context"
	"slices"
	"time"

	"github.com/spf13/cobra"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/listing"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

type lister struct {
	*listing.Listing
	// shown holds each run's last notification, so that a watch repeats none.
	shown map[types.UID]v1.Notification
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	l := &lister{shown: map[types.UID]v1.Notification{}}
	command := &cobra.Command{
		Use:   "inbox",
		Short: "List the current notifications, those that need a person first",
		Example: `  # Who needs me, anywhere?
  kubectl agentrun inbox -A`,
		Args: session.Arguments(0, 0),
		RunE: func(command *cobra.Command, _ []string) error { return l.run(command.Context()) },
	}
	l.Listing = listing.New(s, command)
	return command
}

func (l *lister) run(ctx context.Context) error {
	query, err := l.Prepare()
	if err != nil {
		return err
	}
	table := l.Table(output.Column{Name: "NAME"}, output.Column{Name: "KIND"}, output.Column{Name: "NEEDS", Sparse: !l.Watch},
		output.Column{Name: "AGE"}, output.Column{Name: "MESSAGE"})
	return l.Each(ctx, query, func(update follow.Update[*v1.AgentRun]) error {
		for _, run := range update.Deleted {
			delete(l.shown, run.UID)
		}
		runs := display.Inbox(slices.DeleteFunc(update.Changed, l.wasShown))
		switch {
		case len(runs) == 0 && l.Watch:
			return nil
		case !l.Tabular():
			return l.Format.PrintRuns(l.Out, runs)
		case len(runs) == 0:
			l.NoteNone("notifications")
			return nil
		}
		rows := make([][]string, len(runs))
		for i, run := range runs {
			note := display.Notice(run)
			rows[i] = l.Row(run, run.Name, l.kind(note.Kind), needs(run), listing.Age(note.Time, time.Now()), display.Line(note.Message))
		}
		return table.Print(l.Out, rows)
	})
}

func (l *lister) wasShown(run *v1.AgentRun) bool {
	var note v1.Notification
	if notice := display.Notice(run); notice != nil {
		// An obstacle is no news again when it is announced.
		if note = *notice; note.Kind == v1.NotifyCannotStart {
			note.Time = metav1.Time{}
		}
	}
	before := l.shown[run.UID]
	l.shown[run.UID] = note
	return note == before
}

func (l *lister) kind(kind v1.NotificationKind) string {
	if kind == v1.NotifyCannotStart {
		return l.Terminal.Paint(display.Red, string(kind))
	}
	// The other kinds are named after the phases.
	return l.Terminal.Phase(v1.Phase(kind))
}

// needs names the verb that gets a run going again.
func needs(run *v1.AgentRun) string {
	switch action := run.Status.BlockedAction; {
	case action != nil && action.Kind == v1.BlockedOnApproval:
		return "approve"
	case action != nil && action.Kind == v1.BlockedOnBudget:
		return "usage"
	case action != nil:
		return "send"
	case run.Status.Obstacle != nil:
		return "doctor"
	}
	return ""
}
