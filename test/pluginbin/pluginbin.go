// Package pluginbin builds kubectl-agentrun for the tests and benchmarks that run it.
package pluginbin

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"sync"

	"agentrun.dev/agentrun/test/harness"
)

// Path returns bin/kubectl-agentrun, once it is up to date.
var Path = sync.OnceValues(func() (string, error) {
	root := harness.InRepository(".")
	build := exec.Command("go", "build", "-o", "bin/", "./cmd/kubectl-agentrun")
	build.Dir, build.Env = root, append(build.Environ(), "CGO_ENABLED=0")
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("building the plugin: %w\n%s", err, out)
	}
	return filepath.Join(root, "bin", "kubectl-agentrun"), nil
})
