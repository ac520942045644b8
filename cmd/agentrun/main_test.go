package main

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/system/executable"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/command"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/sandboxtest"
)

// TestMain makes this binary the real program when it is installed under that name.
func TestMain(m *testing.M) {
	if filepath.Base(os.Args[0]) == "agentrun" {
		main()
		return
	}
	m.Run()
}

func TestWorkerFlags(t *testing.T) {
	for name, tc := range map[string]struct{ args, wantErr, wantWarning string }{
		"the operator's are accepted":     {args: "--task-id=u --idle-on-complete=0s --skip-initial-turn"},
		"skipping needs a task id":        {args: "--idle-on-complete=5m --skip-initial-turn", wantErr: "requires --task-id and --idle-on-complete"},
		"skipping needs an idle window":   {args: "--task-id=u --skip-initial-turn", wantErr: "requires --task-id and --idle-on-complete"},
		"so does any worker need a run":   {args: "--prompt=hi", wantErr: "--task-id is required"},
		"a negative window is refused":    {args: "--task-id=u --idle-on-complete=-1s", wantErr: "negative"},
		"a prompt wins over the skipping": {args: "--task-id=u --idle-on-complete=5m --skip-initial-turn --prompt=hi", wantWarning: "WARNING"},
	} {
		t.Run(name, func(t *testing.T) {
			var stderr strings.Builder
			ran := false
			cmd := newWorkerCommand(func(context.Context, workerFlags) error {
				ran = true
				return nil
			})
			cmd.SetArgs(strings.Fields(tc.args))
			cmd.SetOut(io.Discard)
			cmd.SetErr(&stderr)
			err := cmd.Execute()
			if ran != (tc.wantErr == "") || !strings.Contains(stderr.String(), tc.wantErr+tc.wantWarning) {
				t.Errorf("ran: %v, error: %v, standard error: %q", ran, err, stderr.String())
			}
		})
	}
}

// recordingTurn answers every call with the tool's name, and refuses any child "x".
type recordingTurn struct {
	agent.Turn
	calls []string
}

func (*recordingTurn) Number() int32           { return 1 }
func (*recordingTurn) Transcript() []*pb.Entry { return nil }
func (*recordingTurn) Inputs() []*pb.Input     { return nil }
func (*recordingTurn) Record(...*pb.Entry)     {}
func (*recordingTurn) SetActivity(string)      {}

func (r *recordingTurn) Orchestrate(_ context.Context, use *pb.ToolUse) (agent.Outcome, error) {
	r.calls = append(r.calls, use.Name+" "+use.Arguments)
	return agent.Outcome{Output: &pb.ToolOutput{Text: use.Name, IsError: strings.Contains(use.Arguments, `"name":"x"`)}}, nil
}

func TestToolCommands(t *testing.T) {
	bin := t.TempDir()
	if err := executable.Install(bin); err != nil {
		t.Fatal(err)
	}
	for _, tc := range []struct {
		args []string
		// call is empty if none must be made.
		call, stdout string
		fails        bool
	}{
		{args: []string{"wait"}, call: `wait_for_events {}`},
		{args: []string{"wait", "--idle-timeout-seconds", "-1", "--until", "all_children"}, call: `wait_for_events {"idle_timeout_seconds":-1,"until":"all_children"}`},
		{args: []string{"spawn", "a", "- one", "b", "--"}, call: `run_agents {"agents":[{"name":"a","prompt":"- one"},{"name":"b","prompt":"--"}]}`},
		{args: []string{"spawn", "a"}, fails: true},
		{args: []string{"spawn"}, fails: true},
		{args: []string{"send", "parent", "--help"}, call: `send_message {"to":"parent","text":"--help"}`},
		{args: []string{"send", "a", "é \"$(X)\" <&>\r\n"}, call: `send_message {"to":"a","text":"é \"$(X)\" <&>\r\n"}`},
		{args: []string{"send", "a", "two", "words"}, fails: true},
		{args: []string{"ask", "--", "-h"}, call: `ask_user {"question":"-h"}`},
		{args: []string{"finish", "-1"}, call: `finish_task {"summary":"-1"}`},
		{args: []string{"finish", ""}, call: `finish_task {"summary":""}`},
		{args: []string{"finish", "--failed", "--no"}, call: `finish_task {"summary":"--no","success":false}`},
		{args: []string{"finish", "no", "--failed"}, call: `finish_task {"summary":"no","success":false}`},
		{args: []string{"finish", "--", "--failed"}, call: `finish_task {"summary":"--failed"}`},
		{args: []string{"finish", "--failed"}, fails: true},
		{args: []string{"merge", "a"}, call: `merge_agent_changes {"name":"a"}`, stdout: "merge_agent_changes"},
		{args: []string{"merge", "x"}, call: `merge_agent_changes {"name":"x"}`, fails: true},
	} {
		t.Run(fmt.Sprintf("%q", tc.args), func(t *testing.T) {
			turn := &recordingTurn{}
			ending, err := command.New(command.Options{
				Config:  &pb.WorkerConfig{Command: append([]string{filepath.Join(bin, "agentrun")}, tc.args...)},
				Sandbox: sandboxtest.Start(t, bin), SharedDir: bin, Output: func(string) {},
			}).RunTurn(t.Context(), turn)
			call := strings.Join(turn.calls, "\n")
			if err != nil || call != tc.call || (ending.GetFailure() != nil) != tc.fails || ending.GetStopped().GetText() != tc.stdout {
				t.Errorf("got the call %s and the ending %v (%v); want %s", call, ending, err, tc.call)
			}
		})
	}
}
