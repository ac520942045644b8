package harness

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
)

// InRepository returns the absolute path of one of this repository's files.
func InRepository(path string) string {
	return filepath.Join(filepath.Dir(moduleFile()), path)
}

var moduleFile = sync.OnceValue(func() string {
	path, err := exec.Command("go", "env", "GOMOD").Output()
	if err != nil {
		panic(fmt.Errorf("finding the repository: %w", err))
	}
	return strings.TrimSpace(string(path))
})

// Hack runs one of the scripts in hack/, and returns its trimmed standard output.
func Hack(t T, script string, args ...string) string {
	t.Helper()
	output, err := TryHack(script, args...)
	if err != nil {
		t.Fatalf("%v", err)
	}
	return output
}

// TryHack is Hack for a script that may fail.
func TryHack(script string, args ...string) (string, error) {
	var stderr strings.Builder
	command := exec.Command(InRepository("hack/"+script), args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		return "", fmt.Errorf("hack/%s %s: %w\n%s%s", script, strings.Join(args, " "), err, output, &stderr)
	}
	return strings.TrimSpace(string(output)), nil
}
