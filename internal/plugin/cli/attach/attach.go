// Package attach is the verb that shows a run live, and takes messages for it.
package attach

import (
	"context"
	"errors"

	tea "charm.land/bubbletea/v2"
	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/logs"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	return &cobra.Command{
		Use:   "attach RUN",
		Short: "Watch a run live, and talk to it",
		Long: `Watch a run live, and talk to it. Leaving does nothing to the run. Without a terminal, this is logs -f.

  Enter            send the message, or open the chosen child
  Tab, Shift-Tab   choose a child
  Esc              go to the parent
  Ctrl-Y, Ctrl-N   approve, deny. What is typed goes along as the reason
  Ctrl-X           cancel the run and its descendants
  Ctrl-O           unfold or fold long tool calls and results
  PgUp, PgDn, ↑, ↓ scroll
  Ctrl-C           leave`,
		Example:           "  kubectl agentrun attach flaky-tests",
		Args:              session.Arguments(1, 1),
		ValidArgsFunction: s.CompleteRun,
		RunE: func(command *cobra.Command, args []string) error {
			run, err := s.Run(command.Context(), args[0])
			if err != nil {
				return err
			}
			return Open(command.Context(), s, run)
		},
	}
}

// Open shows a run until the person leaves.
func Open(ctx context.Context, s *session.Session, run *v1.AgentRun) error {
	cluster, err := s.Client()
	if err != nil {
		return err
	}
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return err
	}
	terminal := output.TerminalOf(s.Out)
	if terminal.Width == 0 || !output.Interactive(s.In) {
		return logs.Printer{Out: s.Out, ErrOut: s.ErrOut}.Print(ctx, gateway,
			&pb.ViewTranscriptRequest{Run: viewer.Reference(run), Follow: pb.ViewTranscriptRequest_FOLLOW_UNTIL_DONE})
	}

	link := &clusterLink{ctx: ctx, cluster: cluster, gateway: gateway}
	screen := newScreen(link, run, terminal)
	program := tea.NewProgram(screen, tea.WithContext(ctx), tea.WithInput(s.In), tea.WithOutput(s.Out))
	link.tell = program.Send
	_, err = program.Run()
	link.close()
	if err := errors.Join(screen.err, err); err != nil {
		return err
	}
	output.Note(s.ErrOut, "Left %s, which is %s. To come back: kubectl agentrun attach -n %s %[1]s", screen.run.Name, screen.phase(), run.Namespace)
	return nil
}
