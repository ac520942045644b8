package credential

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"agentrun.dev/agentrun/internal/forge/rest"
)

const (
	// renewBefore leaves a token time for the request that it is taken for.
	renewBefore = 10 * time.Minute
	apiTimeout  = 30 * time.Second
	// maxAnswerBytes is far more than an installation or a token takes.
	maxAnswerBytes = 1 << 20
)

// ErrRefused says that a GitHub App's id or key is wrong, or that the App is not installed.
var ErrRefused = errors.New("the GitHub App got no token")

// app holds the latest token of a GitHub App's installation.
type app struct {
	mu sync.Mutex
	// id and key are those that the token was made with.
	id, key string
	token   installationToken
}

type installationToken struct {
	Token     string    `json:"token"`
	ExpiresAt time.Time `json:"expires_at"`
}

// GitHubAPI returns the root of the REST API of the GitHub that hosts a repository, with a slash at its end.
func GitHubAPI(repository *url.URL) *url.URL {
	if host := strings.ToLower(repository.Hostname()); host == "github.com" || strings.HasSuffix(host, ".ghe.com") {
		return &url.URL{Scheme: "https", Host: "api." + host, Path: "/"}
	}
	return &url.URL{Scheme: repository.Scheme, Host: repository.Host, Path: "/api/v3/"}
}

func (s *Secret) appToken(ctx context.Context) (string, error) {
	a := &s.app
	a.mu.Lock()
	defer a.mu.Unlock()
	id, key := s.Value(KeyAppID), s.Value(KeyAppPrivateKey)
	if a.id == id && a.key == key && time.Until(a.token.ExpiresAt) > renewBefore {
		return a.token.Token, nil
	}
	assertion, err := sign(id, key)
	if err != nil {
		return "", err
	}
	var installation struct {
		ID int64 `json:"id"`
	}
	repository := strings.TrimSuffix(strings.Trim(s.options.Repository.Path, "/"), ".git")
	if err := s.askGitHub(ctx, assertion, http.MethodGet, "repos/"+repository+"/installation", &installation); err != nil {
		return "", err
	}
	var token installationToken
	if err := s.askGitHub(ctx, assertion, http.MethodPost, fmt.Sprintf("app/installations/%d/access_tokens", installation.ID), &token); err != nil {
		return "", err
	}
	a.id, a.key, a.token = id, key, token
	return token.Token, nil
}

// sign returns the assertion by which the App proves itself.
func sign(id, privateKey string) (string, error) {
	key, err := jwt.ParseRSAPrivateKeyFromPEM([]byte(privateKey))
	if err != nil {
		return "", fmt.Errorf("%w: %s in the Secret must be the App's .pem file", ErrRefused, KeyAppPrivateKey)
	}
	// GitHub refuses one from the future, or that lasts over ten minutes by its own clock.
	now := time.Now()
	claims := jwt.RegisteredClaims{Issuer: id, IssuedAt: jwt.NewNumericDate(now.Add(-time.Minute)), ExpiresAt: jwt.NewNumericDate(now.Add(5 * time.Minute))}
	return jwt.NewWithClaims(jwt.SigningMethodRS256, claims).SignedString(key)
}

func (s *Secret) askGitHub(ctx context.Context, assertion, method, path string, answer any) error {
	request, err := http.NewRequestWithContext(ctx, method, GitHubAPI(s.options.Repository).JoinPath(path).String(), nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+assertion)
	request.Header.Set("Accept", "application/vnd.github+json")
	response, err := (&http.Client{Transport: s.Transport(), Timeout: apiTimeout}).Do(request)
	if err != nil {
		return fmt.Errorf("asking for the GitHub App's token: %w", err)
	}
	defer response.Body.Close()
	if limit := rest.RateLimit(response, time.Now()); limit != nil {
		return limit
	}
	switch response.StatusCode {
	case http.StatusOK, http.StatusCreated:
		return json.NewDecoder(io.LimitReader(response.Body, maxAnswerBytes)).Decode(answer)
	case http.StatusUnauthorized:
		return fmt.Errorf("%w: GitHub does not accept this %s with this %s", ErrRefused, KeyAppID, KeyAppPrivateKey)
	case http.StatusNotFound:
		return fmt.Errorf("%w: it is not installed on %s", ErrRefused, strings.Trim(s.options.Repository.Path, "/"))
	default:
		return fmt.Errorf("asking for the GitHub App's token: GitHub answered %s", response.Status)
	}
}
