// Package send is the verbs that message a run: send, approve and deny.
package send

import (
	"errors"

	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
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

  # From CI: end a wait, but revive no finished run
  tail -n 50 build.log | kubectl agentrun send flaky-tests --event`,
		Args:              session.Arguments(1, 2),
		ValidArgsFunction: s.CompleteRun,
	}
	courier := newCourier(s, command)
	file := command.Flags().StringP("filename", "f", "", "Read the text from this file")
	event := command.Flags().Bool("event", false, "Send it as a system's event, which answers no question and revives no finished run")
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
			message.Spec.Kind = v1.MessageEvent
		}
		return courier.deliver(command.Context(), message)
	}
	return command
}
