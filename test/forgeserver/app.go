package forgeserver

import (
	"crypto/rand"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"agentrun.dev/agentrun/test/expect"
)

const (
	appID          = "7"
	installationID = 42
	// AppTokenPrefix begins each of an App's tokens.
	AppTokenPrefix = "ghs_standin"
)

// App is a GitHub App that is installed on a repository.
type App struct {
	repository *Repository
	key        *rsa.PrivateKey
	lifetime   time.Duration
	tokens     map[string]*appToken
}

type appToken struct {
	expires time.Time
	// paths are those that it was sent to.
	paths []string
}

// InstallApp makes forgetest.Agent a GitHub App, whose tokens last for a time. Token still works, for the test's own requests.
func (r *Repository) InstallApp(lifetime time.Duration) *App {
	key, err := rsa.GenerateKey(rand.Reader, 2048)
	expect.NoError(r.t, err)
	defer r.lock()()
	r.app = &App{repository: r, key: key, lifetime: lifetime, tokens: map[string]*appToken{}}
	return r.app
}

// Secret returns the data of the App's Secret.
func (a *App) Secret() map[string]string {
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(a.key)})
	return map[string]string{"app-id": appID, "private-key": string(key)}
}

// TokensSentTo counts the App's tokens that came with a request whose path has this end.
func (a *App) TokensSentTo(end string) (count int) {
	defer a.repository.lock()()
	for _, issued := range a.tokens {
		if slices.ContainsFunc(issued.paths, func(path string) bool { return strings.HasSuffix(path, end) }) {
			count++
		}
	}
	return count
}

// admits checks a request to the API. An App asks for tokens with its own signature, and for all else with a token.
func (r *Repository) admits(q *http.Request) bool {
	bearer, _ := strings.CutPrefix(q.Header.Get("Authorization"), "Bearer ")
	if strings.Contains(q.Pattern, "/installation") {
		return r.app.signed(bearer)
	}
	return bearer == token || r.app.accepts(bearer, q)
}

func (a *App) signed(assertion string) bool {
	if a == nil {
		return false
	}
	var claims jwt.RegisteredClaims
	_, err := jwt.ParseWithClaims(assertion, &claims, func(*jwt.Token) (any, error) { return &a.key.PublicKey, nil },
		jwt.WithIssuer(appID), jwt.WithIssuedAt(), jwt.WithExpirationRequired(), jwt.WithValidMethods([]string{"RS256"}))
	return err == nil && time.Until(claims.ExpiresAt.Time) <= 10*time.Minute
}

func (a *App) accepts(secret string, q *http.Request) bool {
	if a == nil || a.tokens[secret] == nil {
		return false
	}
	issued := a.tokens[secret]
	issued.paths = append(issued.paths, q.URL.Path)
	return time.Now().Before(issued.expires)
}

func (g github) accessToken(q *request) any {
	if q.number("installation_id") != installationID {
		return notFound
	}
	secret, expires := AppTokenPrefix+rand.Text(), g.now().Add(g.app.lifetime)
	g.app.tokens[secret] = &appToken{expires: expires}
	return object{"token": secret, "expires_at": expires}
}
