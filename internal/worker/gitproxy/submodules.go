package gitproxy

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

const (
	// searchAgainAfter lets a long run see a new submodule, and keeps misses from hammering the host.
	searchAgainAfter = time.Minute
	// maxSearched bounds the repositories that one search reads.
	maxSearched = 256
)

// submodules holds what the default branches' .gitmodules name. They are read from
// the host, since the agent can write the workspace's.
type submodules struct {
	// lenders maps a remote.Address to the *repository whose credential may read it.
	lenders sync.Map

	// search is held while git runs. That git asks the Proxy only for addresses
	// that resolve without a search, so it never waits for this lock.
	search  sync.Mutex
	started time.Time
	unread  []submodule
	seen    map[remote.Address]bool
}

type submodule struct {
	url    string
	lender *repository
}

func (s *submodules) lenderOf(address remote.Address) *repository {
	lender, _ := s.lenders.Load(address)
	found, _ := lender.(*repository)
	return found
}

// findSubmodule reads repositories, breadth first, until one names address. It returns nil if none does.
func (p *Proxy) findSubmodule(ctx context.Context, address remote.Address) (*repository, error) {
	s := &p.submodules
	s.search.Lock()
	defer s.search.Unlock()
	if len(s.unread) == 0 && time.Since(s.started) > searchAgainAfter {
		s.started, s.seen = time.Now(), map[remote.Address]bool{}
		for _, r := range filter(p.repositories, func(r *repository) bool { return r.SecretDir != "" }) {
			s.unread, s.seen[r.Address] = append(s.unread, submodule{r.URL, r}), true
		}
	}
	var failures error
	for s.lenderOf(address) == nil && len(s.unread) > 0 {
		next := s.unread[0]
		urls, err := p.readSubmodules(ctx, next.url)
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		s.unread = s.unread[1:]
		if err != nil && next.url == next.lender.URL {
			// Without the run's own repository the answer is unknown, so the next miss tries again.
			s.started, failures = time.Time{}, errors.Join(failures, fmt.Errorf("looking for the submodules of %s: %w", next.url, err))
		}
		for _, url := range urls {
			p.addSubmodule(resolveRelative(next.url, url), next.lender)
		}
	}
	if lender := s.lenderOf(address); lender != nil {
		return lender, nil
	}
	return nil, failures
}

func (p *Proxy) addSubmodule(url string, lender *repository) {
	s := &p.submodules
	address, err := remote.ParseAddress(url)
	if address.IsSSH() && address.Host == lender.Address.Host && address.Port == "22" && p.standsInForSSH(lender) {
		address.Scheme, address.Port = lender.Address.Scheme, lender.Address.Port
	}
	if err != nil || s.seen[address] || !lender.Address.SharesHost(address) || !lender.canLogIn(address) {
		return
	}
	s.lenders.Store(address, lender)
	// A stranger's repository could name any other, and so open it to the agent.
	if ownerOf(address) == ownerOf(lender.Address) && len(s.seen) < maxSearched {
		s.unread, s.seen[address] = append(s.unread, submodule{url, lender}), true
	}
}

func ownerOf(address remote.Address) string {
	owner, _, _ := strings.Cut(address.Path, "/")
	return owner
}

// resolveRelative reads a URL such as ../lib.git as git does.
func resolveRelative(parent, url string) string {
	if !strings.HasPrefix(url, "../") && !strings.HasPrefix(url, "./") {
		return url
	}
	base := strings.TrimSuffix(parent, "/") + "/"
	for {
		var found bool
		if url, found = strings.CutPrefix(url, "../"); found && base != "" {
			base = base[:strings.LastIndexAny(base[:len(base)-1], "/:")+1]
		} else if url, found = strings.CutPrefix(url, "./"); !found {
			return base + url
		}
	}
}

// readSubmodules returns the URLs in the .gitmodules of a repository's default branch.
func (p *Proxy) readSubmodules(ctx context.Context, url string) ([]string, error) {
	git, err := p.privateGit(ctx)
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(git.Dir)
	if err := git.Run(ctx, nil, nil, "clone", "--quiet", "--bare", "--depth=1", "--filter=blob:none", "--", url, "bare"); err != nil {
		return nil, err
	}
	git.Dir = filepath.Join(git.Dir, "bare")
	var output strings.Builder
	// This fails if there is no such file, or no submodule in it.
	_ = git.Run(ctx, nil, &output, "config", "--null", "--blob=HEAD:.gitmodules", "--get-regexp", `^submodule\..*\.url$`)
	return remote.ConfigValues(output.String()), nil
}

// defaultBranch returns the full name of the branch that the host's HEAD names.
func (p *Proxy) defaultBranch(ctx context.Context, url string) (string, error) {
	git, err := p.privateGit(ctx)
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(git.Dir)
	var output strings.Builder
	if err := git.Run(ctx, nil, &output, "ls-remote", "--symref", "--", url, "HEAD"); err != nil {
		return "", err
	}
	var name string
	if _, err := fmt.Sscanf(output.String(), "ref: %s", &name); err != nil {
		return "", errors.New("the host does not say which it is")
	}
	return name, nil
}

// privateGit returns a git that goes through the Proxy, in a new folder that the caller removes.
func (p *Proxy) privateGit(ctx context.Context) (gitcmd.Git, error) {
	if err := os.MkdirAll(p.options.StateDir, 0o700); err != nil {
		return gitcmd.Git{}, err
	}
	dir, err := os.MkdirTemp(p.options.StateDir, "")
	if err != nil {
		return gitcmd.Git{}, err
	}
	env, err := remote.Configure(ctx, remote.Settings{Workspace: dir, StateDir: dir, Proxy: p.config, Helper: p.options.Helper})
	return gitcmd.Git{Dir: dir, Env: append(env, "GIT_CONFIG_GLOBAL="+os.DevNull)}, err
}
