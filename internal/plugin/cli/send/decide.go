package send

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/protocol/transcript"
)

// ApproveCommand returns the verb approve.
func ApproveCommand(s *session.Session) *cobra.Command {
	command := &cobra.Command{
		Use:   "approve RUN [ID]",
		Short: "Let a run make the tool call that it is blocked on",
		Long:  "Let a run make the tool call that it is blocked on. Without the call's ID, it is shown first and must be confirmed.",
		Example: `  # See the call, and confirm it
  kubectl agentrun approve flaky-tests

  # From a script: this call and no other
  kubectl agentrun approve flaky-tests toolu_01A`,
	}
	d := newDecider(s, command, v1.Approve)
	command.Flags().BoolVarP(&d.unseen, "yes", "y", false, "Approve whatever call is pending, without asking")
	return command
}

// DenyCommand returns the verb deny.
func DenyCommand(s *session.Session) *cobra.Command {
	command := &cobra.Command{
		Use:     "deny RUN [ID]",
		Short:   "Refuse the tool call that a run is blocked on",
		Example: `  kubectl agentrun deny flaky-tests --reason "Don't touch the lock file."`,
	}
	newDecider(s, command, v1.Deny).unseen = true
	return command
}

type decider struct {
	courier
	decision v1.Decision
	reason   string
	// unseen allows a decision on a call that is neither named nor confirmed.
	unseen bool
}

func newDecider(s *session.Session, command *cobra.Command, decision v1.Decision) *decider {
	d := &decider{courier: newCourier(s, command), decision: decision}
	command.Flags().StringVar(&d.reason, "reason", "", "What to tell the agent")
	command.Args, command.ValidArgsFunction = session.Arguments(1, 2), s.CompleteRun
	command.RunE = func(command *cobra.Command, args []string) error { return d.run(command.Context(), args) }
	return d
}

func (d *decider) run(ctx context.Context, args []string) error {
	run, err := d.Run(ctx, args[0])
	if err != nil {
		return err
	}
	var id string
	if len(args) > 1 {
		id = strings.TrimSpace(args[1])
	} else if id, err = d.pendingID(run); err != nil {
		return err
	}
	return d.deliver(ctx, steer.Decision(run, id, d.decision, strings.TrimSpace(d.reason)))
}

func (d *decider) pendingID(run *v1.AgentRun) (string, error) {
	call, err := steer.PendingApproval(run)
	if err != nil {
		return "", err
	}
	output.Note(d.ErrOut, "%s wants to call, as %s:\n%s", run.Name, call.ID, transcript.ParseApproval(call.Text))
	switch {
	case d.unseen:
		return call.ID, nil
	case !output.Interactive(d.In):
		return "", fmt.Errorf("to approve this call, name its ID: kubectl agentrun approve %s %s", run.Name, call.ID)
	}
	_, _ = fmt.Fprint(d.ErrOut, "Approve? [y/N] ")
	// An input that has ended is no yes.
	answer, _ := bufio.NewReader(d.In).ReadString('\n')
	if answer = strings.ToLower(strings.TrimSpace(answer)); answer != "y" && answer != "yes" {
		return "", errors.New("not approved: the run is still blocked")
	}
	return call.ID, nil
}
