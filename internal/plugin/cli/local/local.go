// Package local is the verb that chats with the built-in agent on this machine.
package local

import (
	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/plugin/cli/handoff"
	"agentrun.dev/agentrun/internal/plugin/cli/modelflags"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
)

type options struct {
	*session.Session
	model  *modelflags.Flags
	sender *handoff.Sender
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	o := options{Session: s}
	command := &cobra.Command{
		Use:   "local [PROMPT]",
		Short: "Chat with the built-in agent in this folder, until you hand off",
		Long: `Chat with the built-in agent in this folder. There is no sandbox, so it asks before each command, and
before it touches a file outside the folder or inside .git. It needs Linux, macOS or WSL, and no cluster until you hand off.

  /handoff [PROMPT], & [PROMPT]   go on in the cluster, even in mid-turn
  y, n                            approve or deny. Any other text denies, and is the reason
  Esc                             stop the turn
  /exit, Ctrl-C, Ctrl-D           leave. kubectl agentrun handoff still finds the session

The model's flags and key are as for init. The flags of a run are for the one that a handoff starts.`,
		Example: `  ANTHROPIC_API_KEY=... kubectl agentrun local

  kubectl agentrun local --provider OpenAI --model qwen3-coder --base-url http://localhost:11434/v1`,
		Args:              session.Arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE:              func(command *cobra.Command, args []string) error { return o.run(command.Context(), args) },
	}
	o.model, o.sender = modelflags.Add(command, s.IOStreams), handoff.NewSender(s, command)
	return command
}
