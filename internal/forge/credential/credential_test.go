package credential_test

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/secret"
)

type data = map[string]string

func mount(t *testing.T, repository string, keys data, masker *secret.Masker) *credential.Secret {
	t.Helper()
	dir := t.TempDir()
	for key, value := range keys {
		if err := os.WriteFile(filepath.Join(dir, key), []byte(value), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	address, err := url.Parse(repository)
	if err != nil {
		t.Fatal(err)
	}
	return credential.New(credential.Options{Dir: dir, Repository: address, Masker: masker})
}

func TestGitsLogin(t *testing.T) {
	for name, tc := range map[string]struct {
		url  string
		keys data
		want string
	}{
		"a token needs no user name":            {"https://git.example.com/a", data{"token": "t"}, "x-access-token:t"},
		"Bitbucket gets the name that it wants": {"https://bitbucket.org/a/b", data{"token": "t"}, "x-token-auth:t"},
		"the Secret's user name wins":           {"https://me@bitbucket.org/a/b", data{"username": "u", "password": "p"}, "u:p"},
		"an editor's marks are dropped":         {"https://me@git.example.com/a", data{"token": "\uFEFFt\r\n"}, "me:t"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := mount(t, tc.url, tc.keys, nil).GitAuthorization(t.Context())
			if want := "Basic " + base64.StdEncoding.EncodeToString([]byte(tc.want)); got != want || err != nil {
				t.Errorf("got %q, %v; want %q", got, err, want)
			}
		})
	}
}

func TestASecretWithoutACredentialListsTheRightKeys(t *testing.T) {
	for name, tc := range map[string]struct {
		keys data
		ok   bool
	}{
		"a token":              {data{"token": "t"}, true},
		"a key for SSH":        {data{"ssh-privatekey": "k"}, true},
		"a CA alone":           {data{"ca.crt": "c"}, true},
		"a mistyped key":       {data{"GITHUB_TOKEN": "t", "ca.crt": "c"}, false},
		"an App without a key": {data{"app-id": "1"}, false},
		"an empty token":       {data{"token": "\n"}, false},
	} {
		t.Run(name, func(t *testing.T) {
			err := mount(t, "https://git.example.com/a", tc.keys, nil).Check()
			if (err == nil) != tc.ok || err != nil && !strings.Contains(err.Error(), "app-id and private-key") {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestAGitHubAppsTokens(t *testing.T) {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	if err != nil {
		t.Fatal(err)
	}
	var minted, minutes atomic.Int64
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_, err := jwt.Parse(strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer "), func(*jwt.Token) (any, error) { return &key.PublicKey, nil },
			jwt.WithIssuer("7"), jwt.WithExpirationRequired(), jwt.WithValidMethods([]string{"RS256"}))
		switch route := r.Method + " " + r.URL.Path; {
		case err != nil:
			w.WriteHeader(http.StatusUnauthorized)
		case route == "GET /api/v3/repos/team/app/installation":
			fmt.Fprint(w, `{"id": 42}`)
		case route == "POST /api/v3/app/installations/42/access_tokens":
			w.WriteHeader(http.StatusCreated)
			fmt.Fprintf(w, `{"token": "made-up-%d", "expires_at": %q}`, minted.Add(1), time.Now().Add(time.Duration(minutes.Load())*time.Minute).Format(time.RFC3339))
		default:
			http.NotFound(w, r)
		}
	}))
	defer server.Close()
	masker := secret.NewMasker()
	app := func(id, repository string) *credential.Secret {
		return mount(t, server.URL+repository, data{
			"app-id":      id + "\n",
			"private-key": string(pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(key)})),
			"ca.crt":      string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})),
		}, masker)
	}

	installed := app("7", "/team/app.git")
	for _, step := range []struct {
		rule    string
		minutes int64
		want    string
	}{
		{"the first use makes a token", 5, "made-up-1"},
		{"a token near its end is renewed", 60, "made-up-2"},
		{"a fresh token is used again", 60, "made-up-2"},
	} {
		minutes.Store(step.minutes)
		if got, err := installed.Token(t.Context()); got != step.want || err != nil || masker.Mask(got) != secret.Mask {
			t.Errorf("%s: got %q, %v, masked as %q", step.rule, got, err, masker.Mask(got))
		}
	}
	for want, refused := range map[string]*credential.Secret{"does not accept": app("8", "/team/app"), "not installed on team/other": app("7", "/team/other")} {
		if _, err := refused.Token(t.Context()); !errors.Is(err, credential.ErrRefused) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
