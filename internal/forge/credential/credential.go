// Package credential reads the Secret of a repository or a trigger, and turns a
// GitHub App's key into tokens.
package credential

import (
	"cmp"
	"context"
	"encoding/base64"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/secret"
)

// The keys of the Secret.
const (
	KeyUsername      = "username"
	KeyPassword      = "password"
	KeyToken         = "token"
	KeyAppID         = "app-id"
	KeyAppPrivateKey = "private-key"
	KeySSHPrivateKey = "ssh-privatekey"
	KeyKnownHosts    = "known_hosts"
	KeyCA            = "ca.crt"
)

// Options say where a Secret is, and what it is for.
type Options struct {
	// Dir is where the Secret is mounted. Empty means that there is none.
	Dir string
	// Repository is the repository's address on the web, such as https://github.com/team/app.
	Repository *url.URL
	// Masker, if not nil, is given every credential as it is read or made.
	Masker *secret.Masker
}

// Secret is a mounted Secret. It is read at each use, since the kubelet updates
// it, and is safe for concurrent use.
type Secret struct {
	options   Options
	transport transport
	app       app
}

// New returns a Secret, and reads nothing yet.
func New(options Options) *Secret {
	options.Masker = cmp.Or(options.Masker, secret.NewMasker())
	s := &Secret{options: options}
	s.transport.secret = s
	return s
}

// Value returns what a key holds, without what editors and shells add to a file.
// It returns nothing for a key that is missing.
func (s *Secret) Value(key string) string {
	if s.options.Dir == "" {
		return ""
	}
	content, _ := os.ReadFile(filepath.Join(s.options.Dir, key))
	return secret.Trim(strings.ReplaceAll(string(content), "\r\n", "\n"))
}

// HasToken reports whether Token has anything to go by.
func (s *Secret) HasToken() bool { return s.password() != "" || s.IsApp() }

// IsApp reports whether Token returns a GitHub App's tokens.
func (s *Secret) IsApp() bool {
	return s.password() == "" && s.Value(KeyAppID) != "" && s.Value(KeyAppPrivateKey) != ""
}

func (s *Secret) password() string { return cmp.Or(s.Value(KeyPassword), s.Value(KeyToken)) }

// Token returns the password or token, or nothing if the Secret has neither. An
// App's token has at least ten minutes left, so call Token for each request.
func (s *Secret) Token(ctx context.Context) (string, error) {
	token := s.password()
	if s.IsApp() {
		var err error
		if token, err = s.appToken(ctx); err != nil {
			return "", err
		}
	}
	if strings.ContainsAny(token, "\n\x00") {
		return "", fmt.Errorf("the %s or %s in the Secret has more than one line", KeyToken, KeyPassword)
	}
	s.options.Masker.Add(token)
	return token, nil
}

// GitAuthorization returns the Authorization header for git over HTTP, or nothing.
func (s *Secret) GitAuthorization(ctx context.Context) (string, error) {
	token, err := s.Token(ctx)
	if token == "" {
		return "", err
	}
	login := base64.StdEncoding.EncodeToString([]byte(s.username() + ":" + token))
	s.options.Masker.Add(login)
	return "Basic " + login, nil
}

// username falls back on the name that the forge wants with an access token. Most take any.
func (s *Secret) username() string {
	fallback := "x-access-token"
	if strings.EqualFold(s.options.Repository.Hostname(), "bitbucket.org") {
		fallback = "x-token-auth"
	}
	return cmp.Or(s.Value(KeyUsername), s.options.Repository.User.Username(), fallback)
}

// Mask gives the Masker the credentials as they are now.
func (s *Secret) Mask() {
	for _, key := range []string{KeyPassword, KeyToken, KeyAppPrivateKey, KeySSHPrivateKey} {
		s.options.Masker.Add(s.Value(key))
	}
}

// Check refuses a Secret that has nothing of use, as when a key's name is mistyped.
func (s *Secret) Check() error {
	halfAnApp := (s.Value(KeyAppID) == "") != (s.Value(KeyAppPrivateKey) == "")
	keys := s.keys()
	// A public repository may need a CA or a host's key, and nothing else.
	onlyTrust := len(keys) > 0 && !slices.ContainsFunc(keys, func(key string) bool { return key != KeyCA && key != KeyKnownHosts })
	if s.options.Dir == "" || s.HasToken() || !halfAnApp && (s.Value(KeySSHPrivateKey) != "" || onlyTrust) {
		return nil
	}
	return fmt.Errorf("the Secret %s has the keys %q, and needs a value for %s; or %s and %s; or %s and %s; or %s and %s",
		filepath.Base(s.options.Dir), keys, KeyToken, KeyUsername, KeyPassword, KeyAppID, KeyAppPrivateKey, KeySSHPrivateKey, KeyKnownHosts)
}

func (s *Secret) keys() (keys []string) {
	entries, _ := os.ReadDir(s.options.Dir)
	for _, entry := range entries {
		// The kubelet's own entries start with two dots.
		if !strings.HasPrefix(entry.Name(), "..") {
			keys = append(keys, entry.Name())
		}
	}
	return keys
}
