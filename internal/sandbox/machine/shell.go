package machine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/protocol/tools"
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

func (m Machine) runShell(ctx context.Context, args tools.ShellArgs) (string, error) {
	seconds := cmp.Or(args.TimeoutSeconds, defaultTimeoutSeconds)
	if seconds < 0 || seconds > maxTimeoutSeconds {
		return "", fmt.Errorf("timeout_seconds must be between 1 and %d", maxTimeoutSeconds)
	}
	if secret.ContainsMask(args.Command) {
		return "", fmt.Errorf("not run: the command holds %s, in place of a value of one of the run's Secrets. "+
			"Refer to that by its variable. To search for the mask itself, leave out its brackets", secret.Mask)
	}
	shell := "bash"
	if _, err := exec.LookPath(shell); err != nil {
		shell = "sh"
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
