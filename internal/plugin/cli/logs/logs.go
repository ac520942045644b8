// Package logs is the verb that prints a transcript.
package logs

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/plugin/cli/session"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

type options struct {
	Printer
	follow bool
	tail   int64
	output string
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	var o options
	command := &cobra.Command{
		Use:   "logs RUN",
		Short: "Print a run's transcript",
		Long:  "Print a run's transcript: all its executions, also once their pods are gone.",
		Example: `  # Follow a run until it is done
  kubectl agentrun logs flaky-tests -f

  # The tools that it called
  kubectl agentrun logs flaky-tests -o json | jq -r '.toolCall.use.name // empty'`,
		Args:              session.Arguments(1, 1),
		ValidArgsFunction: s.CompleteRun,
		RunE:              func(command *cobra.Command, args []string) error { return o.run(command.Context(), s, args[0]) },
	}
	flags := command.Flags()
	flags.BoolVarP(&o.follow, "follow", "f", false, "Go on printing until the run is done")
	flags.Int64Var(&o.tail, "tail", -1, "Begin with only the last so many entries. -1 means all")
	flags.BoolVar(&o.Timestamps, "timestamps", false, "Put its time before each entry")
	flags.StringVarP(&o.output, "output", "o", "", "json prints each entry as one line of JSON")
	return command
}

func (o options) run(ctx context.Context, s *session.Session, name string) error {
	if o.JSON = o.output == "json"; !o.JSON && o.output != "" {
		return fmt.Errorf("logs has no output format %q: use json, or none for text", o.output)
	}
	namespace, err := s.Namespace()
	if err != nil {
		return err
	}
	request := &pb.ViewTranscriptRequest{Run: &pb.RunReference{Namespace: namespace, Name: session.RunName(name)}}
	if o.follow {
		request.Follow = pb.ViewTranscriptRequest_FOLLOW_UNTIL_DONE
	}
	if o.tail >= 0 {
		request.Tail = &o.tail
	}
	gateway, err := s.Gateway(ctx)
	if err != nil {
		return err
	}
	o.Out, o.ErrOut = s.Out, s.ErrOut
	return o.Print(ctx, gateway, request)
}
