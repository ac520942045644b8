package approval

import (
	"os/exec"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func except(patterns ...string) *pb.WorkerConfig { return &pb.WorkerConfig{ExceptCommands: patterns} }

func shell(line string) *pb.ToolUse {
	return &pb.ToolUse{Name: "shell", Arguments: plaintext.JSON(map[string]string{"command": line})}
}

func TestALineRunsUnaskedOnlyIfAllOfItIsPlainlyListed(t *testing.T) {
	config := except("ls *", " go  test * ", "git status", "cd app", "make test-*")
	for line, want := range map[string]bool{
		"ls": true, "ls -l 'a b' \"c\" *.go": true, "cd app && go test ./... 2>&1 | ls": true, "git status; ls >/dev/null\nls # why": true,
		"make test-unit": true, "'ls' é": true, `ls a\ b`: true,

		"": false, "lsof": false, "./ls": false, "go": false, "go build": false, "git status -s": false, "make test-a deploy": false, "make test-*": false,
		"ls; rm x": false, "ls && rm x": false, "ls | sh": false, "ls\nrm x": false, "ls &": false, "ls |& ls": false, "! ls": false,
		"ls $(rm x)": false, "ls `rm x`": false, `ls "$(rm x)"`: false, "ls $HOME": false, "ls <(rm x)": false, "ls $((1))": false, "ls $'a'": false,
		"ls >x": false, "ls >>x": false, "ls &>/dev/null rm": false, "ls >&x": false, "ls <x": false, "ls <<E\nE": false, "ls {a}>/dev/null": false,
		"PATH=. ls": false, "PATH=.; ls": false, "ls() { rm x; }; ls": false, "(ls)": false, "if ls; then ls; fi": false, "time ls": false,
		"l? x": false, "ls {a,b}": false, "ls\r": false, "ls '": false, "ls # \\\nrm x": false, ">/dev/null": false,
	} {
		if got := IsExcepted(config, shell(line)); got != want {
			t.Errorf("%q runs unasked: %v", line, got)
		}
	}
}

func TestOnlyAKnownFormOfCallIsExcepted(t *testing.T) {
	config := except("ls *")
	for arguments, want := range map[string]bool{
		`{"command": "ls", "timeout_seconds": 5}`: true, `{"command": ["/bin/bash", "-lc", "ls"], "cwd": "/"}`: true,
		`{"command": "ls", "command": "rm x"}`: false, `{"command": "ls", "Command": "rm x"}`: false, `{"command": "ls", "env": {"PATH": "."}}`: false,
		`{"command": ["./bash", "-c", "ls"]}`: false, `{"title": "ls"}`: false, `{"command": "ls"} x`: false, `{"command": null}`: false,
	} {
		if got := IsExcepted(config, &pb.ToolUse{Name: "shell", Arguments: arguments}); got != want {
			t.Errorf("%s runs unasked: %v", arguments, got)
		}
	}
	if IsExcepted(config, &pb.ToolUse{Name: "db__query", Arguments: `{"command": "ls"}`}) {
		t.Error("another tool is excepted")
	}
}

func TestWhereShellNeedsApprovalSoDoesEveryPush(t *testing.T) {
	for require, want := range map[string]bool{"push": true, "shell": true, "*": true, "write_file": false, "db__*": false} {
		if got := (Patterns{require}).GuardPush(); got != want {
			t.Errorf("%s guards a push: %v", require, got)
		}
	}
}

func TestRealShellsRunNothingElseOfAnExceptedLine(t *testing.T) {
	config, dir := except("true *"), t.TempDir()
	pieces := strings.Split("true|other| | |;|&|&&|'|\"|\\|\n|#|$|(|)|`|{|}|>|2>&1|*|=|!", "|")
	rapid.Check(t, func(t *rapid.T) {
		line := "true " + strings.Join(rapid.SliceOfN(rapid.SampledFrom(append(pieces, "|")), 0, 8).Draw(t, "pieces"), "")
		if !IsExcepted(config, shell(line)) {
			return
		}
		for _, program := range []string{"sh", "bash"} {
			command := exec.Command(program, "-c", line)
			// With no PATH to search, any other command is reported.
			command.Dir, command.Env = dir, []string{"PATH=" + dir}
			if output, err := command.CombinedOutput(); err != nil || len(output) > 0 {
				t.Fatalf("%s -c %q: %v %s", program, line, err, output)
			}
		}
	})
}
