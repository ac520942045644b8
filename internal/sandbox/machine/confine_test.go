//go:build unix

package machine

import (
	"os/exec"
	"path/filepath"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestOnlyFilesInTheFolderAndOutsideGitAreConfined(t *testing.T) {
	top := t.TempDir()
	script := exec.Command("sh", "-ec", `mkdir -p app/src app/.git/hooks app/bare outside; touch app/bare/HEAD; cd app
		ln -s ../outside out; ln -s .git/hooks hooks; ln -s ../outside/new dangling; ln -s src inside`)
	if script.Dir = top; script.Run() != nil {
		t.Fatal("cannot make the folder")
	}
	m := Machine{Dir: filepath.Join(top, "app")}
	for path, want := range map[string]bool{
		"src/a.go": true, "new/deep/file": true, m.Dir + "/a": true, "inside/a": true, ".gitignore": true,
		"../outside/a": false, top + "/a": false, m.Dir + "2/a": false, "out/a": false, "dangling": false, m.Dir + "/out/../a": false,
		".git/config": false, ".GIT/config": false, "src/.git": false, "hooks/pre-commit": false, "bare/config": false,
	} {
		if got := m.Confines(&pb.ToolUse{Name: "write_file", Arguments: ms.JSON(ms.Args{"path": path})}); got != want {
			t.Errorf("%s is confined: %t", path, got)
		}
	}
	if m.Confines(&pb.ToolUse{Name: "shell", Arguments: `{"command":"ls","path":"a"}`}) {
		t.Error("a command is confined")
	}
}
