package gitproxy

import "agentrun.dev/agentrun/internal/forge/credential"

// Secret returns that of the repository in a folder, or nil. Sharing it spares a GitHub App a second token.
func (p *Proxy) Secret(dir string) *credential.Secret {
	for _, r := range p.repositories {
		if r.Dir == dir {
			return r.secret
		}
	}
	return nil
}
