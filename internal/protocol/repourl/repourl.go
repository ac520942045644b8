// Package repourl reads the address of a repository on a forge.
package repourl

import (
	"errors"
	"net/url"
	"regexp"
	"strings"
)

// Repository is where a repository is.
type Repository struct {
	// Origin is the scheme, host and port, such as https://github.com.
	Origin string
	// Path is the rest, such as team/app, without .git or slashes around it.
	Path string
}

var pathPattern = regexp.MustCompile(`^[\w.~+-]+(/[\w.~+-]+)+$`)

// Parse reads a repository's web address, or its address for git over HTTP.
func Parse(address string) (Repository, error) {
	parsed, err := url.Parse(strings.TrimSpace(address))
	if err == nil && (parsed.Scheme == "https" || parsed.Scheme == "http") && parsed.Host != "" && parsed.User == nil && parsed.RawQuery == "" {
		path := strings.TrimSuffix(strings.Trim(parsed.Path, "/"), ".git")
		host := strings.TrimSuffix(strings.ToLower(parsed.Host), map[string]string{"https": ":443", "http": ":80"}[parsed.Scheme])
		if pathPattern.MatchString(path) && !strings.Contains("/"+path+"/", "/../") {
			return Repository{Origin: parsed.Scheme + "://" + host, Path: path}, nil
		}
	}
	// The address is not quoted, since it may hold a password.
	return Repository{}, errors.New("the repository's address must look like https://git.example.com/team/app")
}

func (r Repository) String() string { return r.Origin + "/" + r.Path }

// Host returns the host, with its port if it has one.
func (r Repository) Host() string {
	_, host, _ := strings.Cut(r.Origin, "://")
	return host
}

// KnownForge returns the type of a public forge, and nothing for any other host.
func (r Repository) KnownForge() string {
	return map[string]string{"github.com": "GitHub", "gitlab.com": "GitLab", "codeberg.org": "Gitea"}[r.Host()]
}

// Split returns the forge's own address, and owner/name, for a forge without nested groups.
// The former keeps the folder that a forge is served from.
func (r Repository) Split() (forge, fullName string) {
	parts := strings.Split(r.Path, "/")
	folder := len(parts) - 2
	return strings.Join(append([]string{r.Origin}, parts[:folder]...), "/"), strings.Join(parts[folder:], "/")
}

// Same reports whether two addresses are of one repository. Forges ignore case.
func Same(a, b string) bool {
	first, errA := Parse(a)
	second, errB := Parse(b)
	return errA == nil && errB == nil && strings.EqualFold(first.String(), second.String())
}
