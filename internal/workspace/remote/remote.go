// Package remote clones a run's repositories, and points git at the proxy that holds their credentials.
package remote

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// ErrInvalid says that a repository's settings cannot work.
var ErrInvalid = errors.New("invalid repository")

// Repository is a repository whose settings have been checked.
type Repository struct {
	// URL holds no credential.
	URL     string
	Address Address
	// Given is the URL as the settings have it. Over HTTP, its user name may be a token.
	Given *url.URL
	// HostPath is the URL's path as git sends it to the host.
	HostPath string
	Ref      string
	// Depth is 0 for the whole history.
	Depth          int32
	SkipSubmodules bool
	// Path is relative to the workspace, and Dir is the same made absolute.
	Path, Dir string
	// SecretDir is where the worker has its Secret, or empty.
	SecretDir string
	// Push holds patterns of refs, and Fetch patterns of an Address's Path on the same host.
	Push, Fetch       []string
	PullRequestBranch string
}

// Repositories holds a run's repositories, each after any that contains it.
type Repositories []Repository

// Resolve checks the repositories of the workspace in dir.
func Resolve(dir string, configs []*pb.Repository) (Repositories, error) {
	var repositories Repositories
	for i, config := range configs {
		repository, err := resolve(dir, config)
		if err == nil && slices.Contains(repositories.Paths(), repository.Path) {
			err = fmt.Errorf("another repository has its path %q: give each its own", repository.Path)
		}
		if err != nil {
			return nil, fmt.Errorf("%w at workspace.repositories[%d]: %w", ErrInvalid, i, err)
		}
		repositories = append(repositories, repository)
	}
	depth := func(r Repository) int { return strings.Count(r.Dir, "/") }
	slices.SortStableFunc(repositories, func(a, b Repository) int { return depth(a) - depth(b) })
	return repositories, nil
}

func resolve(dir string, config *pb.Repository) (Repository, error) {
	raw := strings.TrimSpace(config.GetUrl())
	given, err := parseURL(raw)
	if err != nil {
		return Repository{}, err
	}
	address, cleanURL := addressOf(given), raw
	if address.IsHTTP() && given.User != nil {
		withoutUser := *given
		withoutUser.User = nil
		cleanURL = withoutUser.String()
	}
	var fetch []string
	for i, pattern := range config.GetFetch() {
		other, err := ParseAddress(strings.TrimSpace(pattern))
		if err != nil || !address.SharesHost(other) {
			return Repository{}, fmt.Errorf("its fetch[%d] must be a URL at %s, since a credential goes to no other host", i, address.Origin())
		}
		fetch = append(fetch, other.Path)
	}
	ref := strings.TrimSpace(config.GetRef())
	if strings.HasPrefix(ref, "-") || strings.ContainsAny(ref, ":* ") || strings.ContainsFunc(ref, unicode.IsControl) {
		return Repository{}, fmt.Errorf("its ref %q is no branch, tag or commit", ref)
	}
	place := path.Clean(cmp.Or(config.GetPath(), path.Base(cmp.Or(address.Path, address.Host))))
	if !filepath.IsLocal(place) || slices.Contains(strings.Split(place, "/"), ".git") {
		return Repository{}, fmt.Errorf("its path %q must be relative, stay within %s and not lead into a .git", config.GetPath(), dir)
	}
	return Repository{
		URL: cleanURL, Address: address, Given: given, HostPath: hostPath(raw, given),
		Ref: ref, Depth: config.GetDepth(), SkipSubmodules: config.GetSkipSubmodules(),
		Path: place, Dir: filepath.Join(dir, place), SecretDir: config.GetCredentialsDir(),
		Push: config.GetPush(), Fetch: fetch, PullRequestBranch: config.GetPullRequestBranch(),
	}, nil
}

// Paths returns the repositories' paths in the workspace.
func (rs Repositories) Paths() (paths []string) {
	for _, r := range rs {
		paths = append(paths, r.Path)
	}
	return paths
}
