// Package clients picks the client for a kind of forge.
package clients

import (
	"fmt"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/gitea"
	"agentrun.dev/agentrun/internal/forge/github"
	"agentrun.dev/agentrun/internal/forge/gitlab"
)

// New returns a client for a kind of forge, as an AgentTrigger's forge.type names it.
func New(kind string, options forge.Options) (forge.Client, error) {
	switch kind {
	case "GitHub":
		return github.New(options), nil
	case "GitLab":
		return gitlab.New(options), nil
	case "Gitea":
		return gitea.New(options), nil
	}
	return nil, fmt.Errorf("there is no client for a forge of type %q", kind)
}
