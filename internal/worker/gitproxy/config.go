package gitproxy

import (
	"net"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// configure says which URLs git is to bring to the Proxy at address.
func (p *Proxy) configure(address string) *pb.GitProxy {
	config := &pb.GitProxy{Address: address, Rewrites: map[string]string{}, Ssh: slices.ContainsFunc(p.repositories, (*repository).usesSSH)}
	for _, r := range p.repositories {
		// With nothing to add or to guard, git goes directly, and can use a login from the user's env.
		if r.SecretDir == "" && p.options.Approvals == nil {
			continue
		}
		web := r.Address
		if web.IsSSH() {
			web = remote.NewAddress("https", web.Host, "", web.Path)
		}
		for _, prefix := range p.prefixes(r, web) {
			config.Rewrites[prefix] = "http://" + address + pathOf(web) + "/"
		}
	}
	return config
}

// prefixes returns the ways in which URLs of a repository's host begin. Git compares them letter by letter.
func (p *Proxy) prefixes(r *repository, web remote.Address) []string {
	// Azure DevOps puts the path's first name before the host.
	organisation, _, _ := strings.Cut(web.Path, "/")
	prefixes := []string{
		web.Origin() + "/", web.Scheme + "://" + net.JoinHostPort(web.Host, web.Port) + "/", strings.Replace(web.Origin(), "//", "//"+organisation+"@", 1) + "/",
	}
	if r.Address.IsHTTP() {
		prefixes = append(prefixes, r.URL[:len(web.Scheme+"://")]+r.Given.Host+"/")
	}
	if p.standsInForSSH(r) {
		prefixes = append(prefixes, "git@"+web.Host+":", "ssh://git@"+web.Host+"/")
	}
	return prefixes
}

// standsInForSSH reports whether a repository's token serves its host's SSH URLs too, as .gitmodules often has them.
func (p *Proxy) standsInForSSH(r *repository) bool {
	return r.secret.HasToken() && !slices.ContainsFunc(p.repositories, func(other *repository) bool {
		return other.Address.Host == r.Address.Host && other.usesSSH()
	})
}

func (r *repository) usesSSH() bool {
	return r.Address.IsSSH() || r.secret.Value(credential.KeySSHPrivateKey) != ""
}

// pathOf returns where the Proxy serves a host.
func pathOf(address remote.Address) string {
	return "/" + address.Scheme + "/" + net.JoinHostPort(address.Host, address.Port)
}
