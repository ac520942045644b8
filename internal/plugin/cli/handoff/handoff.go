// Package handoff is the verb that moves a session from this machine to the cluster.
package handoff

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/run"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/handoff"
	"agentrun.dev/agentrun/internal/plugin/handoff/conversation"
	"agentrun.dev/agentrun/internal/plugin/input"
)

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	var from, id, file string
	command := &cobra.Command{
		Use:   "handoff [PROMPT]",
		Short: "Go on with a local session in the cluster",
		Long: `Start a run from this folder's latest session, with its conversation, unpushed commits and uncommitted changes.
Ignored files and untracked credentials stay here, and the checkout is not altered.

Without a prompt, a session that was in mid-turn or blocked is told to continue.`,
		Example: `  kubectl agentrun handoff "Finish the migration, and run the tests."

  # See what a Claude Code session would take along
  kubectl agentrun handoff --from claude --dry-run`,
		Args:              session.Arguments(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	sender := NewSender(s, command)
	command.RunE = func(command *cobra.Command, args []string) error {
		if err := sender.Check(); err != nil {
			return err
		}
		prompt, err := input.Text(args, file, s.In)
		if err != nil {
			return err
		}
		source, err := find(from, strings.TrimSpace(id))
		if err != nil {
			return err
		}
		for _, warning := range source.Warnings {
			output.Note(s.ErrOut, "Warning: %s", warning)
		}
		created, err := sender.Send(command.Context(), source, prompt)
		if err != nil {
			return err
		}
		return sender.Announce(command.Context(), created)
	}
	flags := command.Flags()
	flags.StringVar(&from, "from", conversation.Local.Name, "Whose session it is: "+strings.Join(toolNames(), ", "))
	flags.StringVar(&id, "session", "", "The session's id, or its start. The default is the latest in this folder")
	flags.StringVarP(&file, "filename", "f", "", "Read the prompt from this file")
	// This fails only for a flag that does not exist.
	_ = command.RegisterFlagCompletionFunc("from", cobra.FixedCompletions(toolNames(), cobra.ShellCompDirectiveNoFileComp))
	return command
}

func toolNames() (names []string) {
	for _, tool := range conversation.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func find(from, id string) (*conversation.Conversation, error) {
	i := slices.Index(toolNames(), strings.ToLower(strings.TrimSpace(from)))
	if i < 0 {
		return nil, fmt.Errorf("--from must be one of %s, not %q", strings.Join(toolNames(), ", "), from)
	}
	dir, err := os.Getwd()
	if err != nil {
		return nil, err
	}
	return conversation.Tools[i].Find(dir, id)
}

// Sender hands conversations off as a command's flags say.
type Sender struct {
	*run.Starter
	request handoff.Request
}

// NewSender gives a command the flags of a handoff, and of the run that it starts.
func NewSender(s *session.Session, command *cobra.Command) *Sender {
	sender := &Sender{Starter: run.NewStarter(s, command)}
	flags := command.Flags()
	flags.BoolVar(&sender.request.NoFiles, "no-files", false, "Hand off the conversation alone")
	flags.BoolVar(&sender.request.Files.Standalone, "standalone", false, "Upload the branch's whole history, for a remote that pods cannot clone")
	command.MarkFlagsMutuallyExclusive("no-files", "standalone")
	// A child starts from its parent's files, so a handoff cannot be one.
	flags.Lookup("parent").Hidden = true
	return sender
}

// Send hands off a conversation with the current folder's checkout, and returns the new run.
func (s *Sender) Send(ctx context.Context, source *conversation.Conversation, prompt string) (_ *v1.AgentRun, err error) {
	request := s.request
	request.Conversation = source
	if request.Run, err = s.Build(ctx, prompt); err != nil {
		return nil, err
	}
	if prompt == "" && request.Run.Name == "" {
		request.Run.GenerateName = "handoff-"
	}
	return request.Run, s.Upload(ctx, request)
}
