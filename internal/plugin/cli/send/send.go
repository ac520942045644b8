// Package send is the verbs that message a run: send, approve and deny.
package send

import (
	"cmp"
	"errors"
	"strings"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/plugin/cli/fileflag"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/input"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// Command returns the verb send.
func Command(s *session.Session) *cobra.Command {
	command := &cobra.Command{
		Use:   "send RUN [TEXT]",
		Short: "Send a run a message, or answer its question",
		Long:  "Send a run a message, from an argument, a file or standard input, and say whether it was delivered, queued or rejected.",
		Example: `  kubectl agentrun send flaky-tests "Skip the integration tests."

  kubectl agentrun send flaky-tests --interrupt "Stop: that is the wrong branch."

  # From CI: end a wait, but revive no finished run
  tail -n 50 build.log | kubectl agentrun send flaky-tests --event`,
		Args:              session.Arguments(1, 2),
		ValidArgsFunction: s.CompleteRun,
	}
	courier := newCourier(s, command)
	file := command.Flags().StringP("filename", "f", "", "Read the text from this file")
	event := command.Flags().Bool("event", false, "Send it as a system's event, which answers no question and revives no finished run")
	answers := command.Flags().String("answers", "", "Deliver it only as the answer to the question with this ID (default: the question that is open now, if any)")
	name := command.Flags().String("name", "", "Name the message, so that repeating the command sends nothing twice")
	interrupt := command.Flags().Bool("interrupt", false, "Stop the command or model request in flight, so that the agent reads it at once. The pod and its files stay")
	files := fileflag.Add(command)
	command.MarkFlagsMutuallyExclusive("event", "answers")
	command.MarkFlagsMutuallyExclusive("event", "interrupt")
	command.RunE = func(command *cobra.Command, args []string) error {
		text, err := input.Text(args[1:], *file, s.In)
		if err != nil {
			return err
		}
		if text == "" {
			return errors.New("the message is empty: give its text as an argument, with -f, or on standard input")
		}
		run, err := s.Run(command.Context(), args[0])
		if err != nil {
			return err
		}
		message := steer.Message(run, text)
		if *event {
			message = steer.Event(run, text)
			if steer.IgnoresEvents(run) {
				output.Note(s.ErrOut, "Warning: %s has ended (%s), so this event stays unread until someone brings the run back with a message.", run.Name, run.Status.Phase)
			}
		}
		message.Name = cmp.Or(strings.TrimSpace(*name), message.Name)
		message.Spec.Answers = cmp.Or(strings.TrimSpace(*answers), message.Spec.Answers)
		message.Spec.Interrupt = *interrupt
		if message.Spec.Files, err = files.Upload(command.Context(), s, run.Namespace, *courier.dryRun); err != nil {
			return err
		}
		return courier.deliver(command.Context(), message)
	}
	return command
}
