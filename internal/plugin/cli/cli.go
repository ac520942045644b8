// Package cli is kubectl agentrun. Each verb is a package below it.
package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/cli-runtime/pkg/genericiooptions"

	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/system/version"
)

// interrupted is the status that a shell gives a command ended by Ctrl-C.
const interrupted = 130

// Main runs the plugin, and returns its exit status.
func Main(ctx context.Context, args []string, streams genericiooptions.IOStreams) int {
	root := newRoot(session.New(streams))
	root.SetArgs(args)
	err := root.ExecuteContext(ctx)
	if err == nil {
		return 0
	}
	if ctx.Err() != nil && (errors.Is(err, ctx.Err()) || errors.Is(err, context.Cause(ctx))) {
		return interrupted
	}
	exit, ok := errors.AsType[session.ExitError](err)
	if !ok {
		exit = session.ExitError{Status: 1, Message: explain(err)}
	}
	if exit.Message != "" {
		// An error may quote an agent.
		_, _ = fmt.Fprintln(streams.ErrOut, "error:", plaintext.Printable(exit.Message))
	}
	return exit.Status
}

func explain(err error) string {
	if apierrors.IsNotFound(err) && apierrors.IsUnexpectedServerError(err) {
		return "this cluster has no AgentRun API: install the operator, or choose another --context"
	}
	return err.Error()
}

func newRoot(s *session.Session) *cobra.Command {
	root := &cobra.Command{
		Use:           "kubectl-agentrun",
		Short:         "Start, follow, steer and collect agent runs",
		Annotations:   map[string]string{cobra.CommandDisplayNameAnnotation: "kubectl agentrun"},
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetIn(s.In)
	root.SetOut(s.Out)
	root.SetErr(s.ErrOut)
	root.SetFlagErrorFunc(func(command *cobra.Command, err error) error {
		return fmt.Errorf("%w\nSee '%s --help'", err, command.CommandPath())
	})
	s.AddFlags(root.PersistentFlags())
	for _, verb := range verbs {
		root.AddCommand(verb(s))
	}
	version.AddTo(root)
	return root
}
