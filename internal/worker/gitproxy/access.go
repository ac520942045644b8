package gitproxy

import (
	"cmp"
	"context"
	"net/http"
	"slices"
	"strings"
	"unicode"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/system/wildcard"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

// target is a repository that a request may reach.
type target struct {
	address remote.Address
	// path is spelled as the host is to be asked.
	path string
	// lender is the run's repository whose Secret serves. An anonymous request uses only its CA.
	lender    *repository
	anonymous bool
	// own holds the run's entries for this very repository. Without one, it can only be read.
	own []*repository
}

var errNotServed = refuse(http.StatusNotFound, "the run has no repository with a credential for this host")

// resolve decides whether a repository may be read, and with which credential.
func (p *Proxy) resolve(ctx context.Context, address remote.Address, path string) (target, error) {
	if !isPlainPath(path) {
		return target{}, refuse(http.StatusBadRequest, "%q is not a plain path of a repository", path)
	}
	onHost := filter(p.repositories, func(r *repository) bool { return r.Address.SharesHost(address) })
	lenders := filter(onHost, func(r *repository) bool { return r.canLogIn(address) })
	if len(onHost) == 0 || len(lenders) == 0 && address.IsSSH() {
		return target{}, errNotServed
	}
	t := target{address: address, path: path, own: filter(onHost, func(r *repository) bool { return r.Address.Path == address.Path })}
	if len(t.own) > 0 {
		return t.asOwn(lenders), nil
	}
	if i := slices.IndexFunc(lenders, func(r *repository) bool { return r.mayFetch(address) }); i >= 0 {
		t.lender = lenders[i]
		return t, nil
	}
	if t.lender = p.submodules.lenderOf(address); t.lender != nil {
		return t, nil
	}
	// Asking the host costs less than a search for submodules.
	if public := (target{address: address, path: path, lender: nearest(onHost, address), anonymous: true}); address.IsHTTP() && p.isPublic(ctx, public) {
		return public, nil
	}
	var err error
	if t.lender, err = p.findSubmodule(ctx, address); t.lender != nil || err != nil {
		return t, err
	}
	return target{}, refuse(http.StatusForbidden, "the run's credential does not serve %s. It serves the run's repositories and their default "+
		"branch's submodules. To let it read this one too, add its URL to `fetch` in workspace.repositories.", address)
}

func (t target) asOwn(lenders []*repository) target {
	t.lender = cmp.Or(nearest(lenders, t.address), t.own[0])
	// On a plain host, "app", "/app" and "app.git" can be three repositories.
	if i := slices.IndexFunc(t.own, func(r *repository) bool { return r.Address.Scheme == t.address.Scheme }); i >= 0 {
		t.path = t.own[i].HostPath
	}
	return t
}

func (r *repository) canLogIn(address remote.Address) bool {
	if address.IsSSH() {
		return r.secret.Value(credential.KeySSHPrivateKey) != ""
	}
	return r.secret.HasToken()
}

func (r *repository) mayFetch(address remote.Address) bool {
	return slices.ContainsFunc(r.Fetch, func(pattern string) bool { return wildcard.Match(pattern, address.Path) })
}

// nearest returns the repository at this very address, or else the first that shares the most folders with it.
func nearest(repositories []*repository, address remote.Address) *repository {
	if len(repositories) == 0 {
		return nil
	}
	shared := func(r *repository) (n int) {
		// The empty name at the end counts only if all the others are equal.
		own, other := strings.Split(r.Address.Path+"/", "/"), strings.Split(address.Path+"/", "/")
		for n < min(len(own), len(other)) && own[n] == other[n] {
			n++
		}
		return n
	}
	return slices.MaxFunc(repositories, func(a, b *repository) int { return shared(a) - shared(b) })
}

// isPlainPath refuses what a host could read as another path, a query, an option or a shell's syntax.
func isPlainPath(path string) bool {
	const maxBytes = 2048
	if len(path) > maxBytes || strings.HasPrefix(path, "-") || strings.ContainsAny(path, `%\?#;'`) || strings.ContainsFunc(path, unicode.IsControl) {
		return false
	}
	names := strings.Split(strings.TrimSuffix(strings.TrimPrefix(path, "/"), "/"), "/")
	return !slices.ContainsFunc(names, func(name string) bool { return strings.Trim(name, ". ") == "" })
}

func filter(repositories []*repository, keep func(*repository) bool) []*repository {
	return slices.DeleteFunc(slices.Clone(repositories), func(r *repository) bool { return !keep(r) })
}
