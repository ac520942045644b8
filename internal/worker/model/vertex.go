package model

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/tidwall/sjson"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/jwt"
)

const tokenTimeout = 30 * time.Second

// vertexAuthorizer trades a service account's key file for access tokens.
func vertexAuthorizer(keyFile string) func(*http.Request) error {
	var account struct {
		Email        string `json:"client_email"`
		PrivateKey   string `json:"private_key"`
		PrivateKeyID string `json:"private_key_id"`
		TokenURL     string `json:"token_uri"`
	}
	malformed := json.Unmarshal([]byte(keyFile), &account) != nil || account.PrivateKey == ""
	config := jwt.Config{
		Email:        account.Email,
		PrivateKey:   []byte(account.PrivateKey),
		PrivateKeyID: account.PrivateKeyID,
		TokenURL:     cmp.Or(account.TokenURL, "https://oauth2.googleapis.com/token"),
		Scopes:       []string{"https://www.googleapis.com/auth/cloud-platform"},
	}
	var token *oauth2.Token
	return func(request *http.Request) (err error) {
		if malformed {
			return &Error{Kind: KeyRefused, Message: "on Vertex, the key must be a service account's JSON key file"}
		}
		if token, err = oauth2.ReuseTokenSource(token, config.TokenSource(tokenContext(request))).Token(); err != nil {
			return tokenError(err)
		}
		token.SetAuthHeader(request)
		return nil
	}
}

// tokenContext bounds the token request, to which the jwt package gives no context.
func tokenContext(request *http.Request) context.Context {
	return context.WithValue(request.Context(), oauth2.HTTPClient, &http.Client{Timeout: tokenTimeout})
}

func tokenError(err error) error {
	refusal, ok := errors.AsType[*oauth2.RetrieveError](err)
	refused := ok && classify(refusal.Response.StatusCode, "", "") != Unavailable
	if refused || strings.HasPrefix(err.Error(), "private key") {
		return &Error{Kind: KeyRefused, Message: err.Error()}
	}
	return err
}

// toVertex moves the model from the body to the path, and the API's version from
// a header to the body.
func toVertex(model string) option.Middleware {
	return func(request *http.Request, next option.MiddlewareNext) (*http.Response, error) {
		body, err := io.ReadAll(request.Body)
		if err == nil {
			body, err = sjson.DeleteBytes(body, "model")
		}
		if err == nil {
			body, err = sjson.SetBytes(body, "anthropic_version", request.Header.Get("Anthropic-Version"))
		}
		if err != nil {
			return nil, err
		}
		request.Header.Del("Anthropic-Version")
		request.URL.Path = strings.TrimSuffix(request.URL.Path, "v1/messages") + "publishers/anthropic/models/" + model + ":streamRawPredict"
		request.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
		request.Body, request.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		return next(request)
	}
}
