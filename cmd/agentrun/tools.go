package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/protocol/outputschema"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/agent/command"
)

func newToolCommands() []*cobra.Command {
	return []*cobra.Command{
		newWaitCommand(),
		newTextCommand("spawn NAME PROMPT [NAME PROMPT]...", "Start children on a copy of the workspace", spawn),
		newTextCommand("send TO TEXT", "Message the parent, a child, or another run of the tree", send),
		newTextCommand("ask QUESTION", "Block on a question once this program exits", ask),
		newTextCommand("finish [--failed] [--output FILE] SUMMARY", "End the run with a result once this program exits", finish),
		newTextCommand("merge NAME", "Merge a child's changes into the workspace", merge),
	}
}

func newWaitCommand() *cobra.Command {
	const timeoutFlag = "idle-timeout-seconds"
	cmd := &cobra.Command{Use: "wait", Short: "Wait for events once this program exits", Args: cobra.NoArgs}
	timeout := cmd.Flags().Int64(timeoutFlag, 0, "be woken after about this long if nothing happens (default: the run's setting)")
	until := cmd.Flags().String("until", "", "any (the default), or all_children to hold successes back until every child is done")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		args := tools.WaitForEventsArgs{Until: tools.Until(*until)}
		if cmd.Flags().Changed(timeoutFlag) {
			args.IdleTimeoutSeconds = timeout
		}
		return call(io.Discard, tools.WaitForEvents, args)
	}
	return cmd
}

// newTextCommand parses no flags, since a text may well start with a dash.
func newTextCommand(use, short string, run func(*cobra.Command, []string) error) *cobra.Command {
	return &cobra.Command{
		Use:                   use,
		Short:                 short,
		DisableFlagParsing:    true,
		DisableFlagsInUseLine: true,
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && (args[0] == "-h" || args[0] == "--help") {
				return cmd.Help()
			}
			return run(cmd, args)
		},
	}
}

// operands checks that there are count arguments, apart from a customary "--".
func operands(cmd *cobra.Command, args []string, count int) ([]string, error) {
	if i := slices.Index(args, "--"); i >= 0 && len(args) == count+1 {
		return slices.Concat(args[:i], args[i+1:]), nil
	}
	if len(args) != count {
		return nil, fmt.Errorf("wrong number of arguments (a text needs quotes); usage: %s", cmd.UseLine())
	}
	return args, nil
}

func spawn(cmd *cobra.Command, args []string) error {
	args, err := operands(cmd, args, 2*max(1, len(args)/2))
	if err != nil {
		return err
	}
	var children []tools.Child
	for pair := range slices.Chunk(args, 2) {
		children = append(children, tools.Child{Name: pair[0], Prompt: pair[1]})
	}
	return call(io.Discard, tools.RunAgents, tools.RunAgentsArgs{Agents: children})
}

func send(cmd *cobra.Command, args []string) error {
	args, err := operands(cmd, args, 2)
	if err != nil {
		return err
	}
	return call(io.Discard, tools.SendMessage, tools.SendMessageArgs{To: args[0], Text: args[1]})
}

func ask(cmd *cobra.Command, args []string) error {
	args, err := operands(cmd, args, 1)
	if err != nil {
		return err
	}
	return call(io.Discard, tools.AskUser, tools.AskUserArgs{Question: args[0]})
}

func finish(cmd *cobra.Command, args []string) error {
	var success *bool
	if i := slices.Index(args, "--failed"); i >= 0 && !slices.Contains(args[:i], "--") {
		success, args = new(false), slices.Concat(args[:i], args[i+1:])
	}
	output, args, err := takeOutput(cmd, args)
	if err == nil {
		args, err = operands(cmd, args, 1)
	}
	if err != nil {
		return err
	}
	return call(io.Discard, tools.FinishTask, tools.FinishWithOutputArgs{FinishTaskArgs: tools.FinishTaskArgs{Summary: args[0], Success: success}, Output: output})
}

// takeOutput returns the JSON in the file of --output, if that is among args, and the other arguments.
func takeOutput(cmd *cobra.Command, args []string) (output json.RawMessage, rest []string, err error) {
	i := slices.IndexFunc(args, func(arg string) bool { return arg == "--output" || strings.HasPrefix(arg, "--output=") })
	if i < 0 || slices.Contains(args[:i], "--") {
		return nil, args, nil
	}
	_, name, joined := strings.Cut(args[i], "=")
	if rest = slices.Concat(args[:i], args[i+1:]); !joined && i < len(rest) {
		name = rest[i]
		rest = slices.Delete(rest, i, i+1)
	}
	switch name {
	case "":
		return nil, nil, errors.New("--output needs a file of JSON, or - for standard input")
	case "-":
		output, err = io.ReadAll(cmd.InOrStdin())
	default:
		output, err = os.ReadFile(name)
	}
	if err == nil {
		output, err = outputschema.Compact(output)
	}
	if err != nil {
		return nil, nil, fmt.Errorf("--output %s: %w", name, err)
	}
	return output, rest, nil
}

func merge(cmd *cobra.Command, args []string) error {
	args, err := operands(cmd, args, 1)
	if err != nil {
		return err
	}
	return call(cmd.OutOrStdout(), tools.MergeAgentChanges, tools.MergeAgentChangesArgs{Name: args[0]})
}

// call prints a tool's answer to out. Mere confirmations are discarded: the transcript
// has them already, and standard output may become the run's result.
func call[Args any](out io.Writer, tool string, args Args) error {
	text, err := command.Call(os.Getenv(command.SocketVariable), tool, args)
	if err == nil {
		_, err = fmt.Fprintln(out, text)
	}
	return err
}
