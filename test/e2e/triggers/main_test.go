//go:build e2e

package triggers

import (
	"os"
	"sync"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/story"
)

// gitea is shared by the tests, each of which has a repository of its own.
var gitea struct {
	once   sync.Once
	server *giteaserver.Server
	err    error
}

func TestMain(m *testing.M) {
	code := m.Run()
	if gitea.server != nil {
		gitea.server.Close()
	}
	os.Exit(code)
}

func onGitea(t *testing.T) (*story.Stage, *giteaserver.Repository) {
	ns := harness.New(t)
	gitea.once.Do(func() { gitea.server, gitea.err = giteaserver.Start(ns.Host, forgetest.PageSize) })
	expect.NoError(t, gitea.err)
	repo := gitea.server.NewRepository(t)
	return story.New(t, ns, v1.ForgeGitea, repo), repo
}

// waits is an agent that only waits.
var waits = harness.Script(`agentrun wait`)
