package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/process"
)

const (
	defaultTimeoutSeconds = 300
	maxTimeoutSeconds     = 3600
	// The end of the output gets more room, since that is where errors are.
	outputHeadBytes = 10 << 10
	outputTailBytes = 20 << 10
)

type shellArgs struct {
	Command        string `json:"command" jsonschema:"The command line or script."`
	TimeoutSeconds int    `json:"timeout_seconds,omitempty" jsonschema:"Stop the command after this long. The default is 300, and the most is 3600."`
}

func (m Machine) shellTool() Tool {
	// Models write bash unless they are told otherwise, but an image need only have sh.
	shell := "bash"
	if _, err := exec.LookPath(shell); err != nil {
		shell = "sh"
	}
	description := "Run a command with " + shell + " -c, and get its output and errors. Each call starts afresh in the " +
		"workspace: cd and variables don't carry over. There is no terminal and no input. Of long output you get the start " +
		"and the end, so filter it or send it to a file. To leave a server running, end its command with & and redirect its " +
		"output to a file. Use this to search, build, test and run git."
	return define("shell", description, func(ctx context.Context, args shellArgs) (string, error) { return m.runShell(ctx, shell, args) })
}

func (m Machine) runShell(ctx context.Context, shell string, args shellArgs) (string, error) {
	seconds := cmp.Or(args.TimeoutSeconds, defaultTimeoutSeconds)
	if seconds < 0 || seconds > maxTimeoutSeconds {
		return "", fmt.Errorf("timeout_seconds must be between 1 and %d", maxTimeoutSeconds)
	}
	if secret.ContainsMask(args.Command) {
		return "", fmt.Errorf("not run: the command holds %s, in place of a value of one of the run's Secrets. "+
			"Refer to that by its variable. To search for the mask itself, leave out its brackets", secret.Mask)
	}
	output := process.NewBuffer(outputHeadBytes, outputTailBytes)
	masked := m.Masker.Writer(output)
	result, err := process.Run(ctx, process.Command{
		Args: []string{shell, "-c", args.Command}, Dir: m.Dir, Env: m.Env, Stdout: masked, Timeout: time.Duration(seconds) * time.Second,
	})
	if err = errors.Join(err, masked.Close()); err != nil {
		return "", fmt.Errorf("the command could not be run: %w", err)
	}
	text := output.String()
	if result.Succeeded() {
		return text, nil
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	return "", fmt.Errorf("%s[The command %s]", text, result)
}
