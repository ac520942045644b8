//go:build unix

package process_test

import (
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/system/process"
)

func shell(script string) []string { return []string{"sh", "-c", script} }

func TestRun(t *testing.T) {
	for name, tc := range map[string]struct {
		command process.Command
		want    process.Result
		output  string
	}{
		"both streams stay in order": {command: process.Command{Args: shell("echo a; echo b >&2; echo c")}, output: "a\nb\nc\n"},
		"input is passed on":         {command: process.Command{Args: shell("cat"), Stdin: []byte("in")}, output: "in"},
		"input need not be read":     {command: process.Command{Args: shell("exit 3"), Stdin: make([]byte, 1<<20)}, want: process.Result{ExitCode: 3}},
		"a signal is told":           {command: process.Command{Args: shell("kill -9 $$")}, want: process.Result{ExitCode: 137, Signal: syscall.SIGKILL}},
		"the time limit ends it": {
			command: process.Command{Args: []string{"sleep", "600"}, Timeout: time.Millisecond},
			want:    process.Result{ExitCode: 143, Signal: syscall.SIGTERM, TimedOut: true},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var output strings.Builder
			tc.command.Stdout = &output
			got, err := process.Run(t.Context(), tc.command)
			if err != nil || got != tc.want || output.String() != tc.output {
				t.Errorf("got %+v, %q, %v; want %+v, %q", got, output.String(), err, tc.want, tc.output)
			}
		})
	}
}

func TestAMissingProgramIsAnError(t *testing.T) {
	if _, err := process.Run(t.Context(), process.Command{Args: []string{"no-such-program"}}); !errors.Is(err, exec.ErrNotFound) {
		t.Errorf("got %v", err)
	}
}

// namedPipe is a way to meet a script without polling: opening it blocks until
// the other side does, and reading ends once every writer has exited.
func namedPipe(t *testing.T, dir, name string) string {
	t.Helper()
	path := filepath.Join(dir, name)
	if err := syscall.Mkfifo(path, 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestTheEndOfTheContextKillsTheWholeGroup(t *testing.T) {
	dir := t.TempDir()
	held := namedPipe(t, dir, "held")
	ctx, cancel := context.WithCancel(t.Context())
	allGone := make(chan error)
	go func() {
		pipe, err := os.Open(held)
		cancel()
		if err == nil {
			defer pipe.Close()
			_, err = io.ReadAll(pipe)
		}
		allGone <- err
	}()
	_, err := process.Run(ctx, process.Command{Args: shell(`trap '' TERM; sleep 600 > held & wait`), Dir: dir})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	if err := <-allGone; err != nil {
		t.Fatal(err)
	}
}

func TestABackgroundProcessOutlivesTheRunAndMayGoOnPrinting(t *testing.T) {
	dir := t.TempDir()
	proceed, done := namedPipe(t, dir, "proceed"), namedPipe(t, dir, "done")
	var output strings.Builder
	script := `(read line < proceed; seq 100000; echo $? > done) & echo early`
	if _, err := process.Run(t.Context(), process.Command{Args: shell(script), Dir: dir, Stdout: &output}); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(proceed, []byte("\n"), 0); err != nil {
		t.Fatal(err)
	}
	if status, err := os.ReadFile(done); err != nil || string(status) != "0\n" || output.String() != "early\n" {
		t.Errorf("the background process ended with %q (%v), and the output is %q", status, err, output.String())
	}
}

type slowWriter struct{ written int }

func (w *slowWriter) Write(p []byte) (int, error) {
	time.Sleep(100 * time.Millisecond)
	w.written += len(p)
	return len(p), nil
}

func TestASlowReaderLosesNoOutput(t *testing.T) {
	var output slowWriter
	_, err := process.Run(t.Context(), process.Command{Args: shell("head -c 100000 /dev/zero"), Stdout: &output})
	if err != nil || output.written != 100000 {
		t.Errorf("got %d bytes, %v", output.written, err)
	}
}
