// Package rest makes the JSON requests of the forges' clients: credentials, paging,
// conditional requests, rate limits and errors. The forges' own SDKs are not used,
// since every waiting worker would pay for them in memory.
package rest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	requestTimeout = time.Minute
	maxBodyBytes   = 16 << 20
	maxRedirects   = 5
)

// Client calls one API.
type Client struct {
	// Header is added to each request.
	Header http.Header

	base  string
	token func(context.Context) (string, error)
	http  *http.Client
	cache cache
	// limited is the latest rate limit. Requests during it would only prolong it.
	limited atomic.Pointer[forge.RateLimitError]
}

// New returns a client for the API at base, which sends the token as a bearer token.
func New(base string, options forge.Options) *Client {
	return &Client{
		Header: http.Header{"Accept": {"application/json"}, "User-Agent": {"agentrun"}},
		base:   base,
		token:  options.Token,
		http:   &http.Client{Transport: options.Transport, Timeout: requestTimeout, CheckRedirect: checkRedirect},
	}
}

func checkRedirect(next *http.Request, via []*http.Request) error {
	first := via[0]
	// A write that is redirected would become a read, and seem to succeed.
	if len(via) > maxRedirects || first.Method != http.MethodGet {
		return http.ErrUseLastResponse
	}
	if next.URL.Scheme != first.URL.Scheme || next.URL.Host != first.URL.Host {
		next.Header.Del("Authorization")
	}
	return nil
}

// Get reads the object at path, which may have a query.
func Get[T any](ctx context.Context, c *Client, path string) (T, error) {
	value, _, err := get[T](ctx, c, path)
	return value, err
}

// get also reports whether there is a further page.
func get[T any](ctx context.Context, c *Client, path string) (value T, more bool, err error) {
	// A path may be read as several types, and the cache keeps only what one of them holds.
	key := fmt.Sprintf("%p %s", reflect.TypeFor[T](), path)
	known := c.cache.get(key)
	response, err := c.do(ctx, http.MethodGet, path, nil, known.etag)
	if err != nil {
		return value, false, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNotModified {
		return value, known.more, json.Unmarshal(known.body, &value)
	}
	if err := decode(response, &value); err != nil {
		return value, false, err
	}
	more = strings.Contains(strings.Join(response.Header.Values("Link"), ","), `rel="next"`) || response.Header.Get("X-Next-Page") != ""
	if etag := response.Header.Get("ETag"); etag != "" {
		// Only the fields that the caller reads are kept, which is a small part of most answers.
		c.cache.put(key, cached{etag: etag, body: []byte(plaintext.JSON(value)), more: more})
	}
	return value, more, nil
}

// Send makes a write, and returns the answer. Use struct{} for one that is not needed.
func Send[T, Body any](ctx context.Context, c *Client, method, path string, body Body) (value T, err error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return value, err
	}
	response, err := c.do(ctx, method, path, encoded, "")
	if err != nil {
		return value, err
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusNoContent {
		return value, nil
	}
	return value, decode(response, &value)
}

// ResponseHeader returns the header of the answer to a read of path.
func (c *Client) ResponseHeader(ctx context.Context, path string) (http.Header, error) {
	response, err := c.do(ctx, http.MethodGet, path, nil, "")
	if err != nil {
		return nil, err
	}
	return response.Header, response.Body.Close()
}

// Tail returns the last forge.MaxLogBytes of the text at path.
func (c *Client) Tail(ctx context.Context, path string) (string, error) {
	response, err := c.do(ctx, http.MethodGet, path, nil, "")
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var end tail
	_, err = io.Copy(&end, response.Body)
	return plaintext.Valid(string(end)), err
}

type tail []byte

func (t *tail) Write(data []byte) (int, error) {
	*t = append(*t, data...)
	*t = (*t)[max(len(*t)-forge.MaxLogBytes, 0):]
	return len(data), nil
}

func decode[T any](response *http.Response, value *T) error {
	if err := json.NewDecoder(http.MaxBytesReader(nil, response.Body, maxBodyBytes)).Decode(value); err != nil {
		return fmt.Errorf("the answer to %s is not what this kind of forge gives: %w", response.Request.URL.Path, err)
	}
	return nil
}

// do returns a response only if it is a success, or says that etag still holds.
func (c *Client) do(ctx context.Context, method, path string, body []byte, etag string) (*http.Response, error) {
	if limit := c.limited.Load(); limit != nil && time.Now().Before(limit.Until) {
		return nil, limit
	}
	token, err := c.token(ctx)
	if err != nil {
		return nil, err
	}
	request, err := http.NewRequestWithContext(ctx, method, c.base+path, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = c.Header.Clone()
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	if body != nil {
		request.Header.Set("Content-Type", "application/json")
	}
	if etag != "" {
		request.Header.Set("If-None-Match", etag)
	}
	response, err := c.http.Do(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode/100 == 2 || response.StatusCode == http.StatusNotModified && etag != "" {
		return response, nil
	}
	defer response.Body.Close()
	if limit := RateLimit(response, time.Now()); limit != nil {
		c.limited.Store(limit)
		return nil, limit
	}
	said, _ := io.ReadAll(io.LimitReader(response.Body, 64<<10))
	return nil, &Error{Status: response.StatusCode, Request: method + " " + request.URL.Path, Message: explanation(said, token)}
}

// Error is a forge's refusal of a request.
type Error struct {
	Status  int
	Request string
	Message string
}

func (e *Error) Error() string {
	return strings.TrimSuffix(fmt.Sprintf("%s: %d %s: %s", e.Request, e.Status, http.StatusText(e.Status), e.Message), ": ")
}

// Unwrap returns the error of package forge that the status stands for, if there is one.
func (e *Error) Unwrap() error {
	return map[int]error{
		http.StatusUnauthorized: forge.ErrUnauthorized,
		http.StatusForbidden:    forge.ErrForbidden,
		http.StatusNotFound:     forge.ErrNotFound,
		http.StatusGone:         forge.ErrNotFound,
	}[e.Status]
}

// Unavailable reports whether err says that something is missing, or not for this credential.
func Unavailable(err error) bool {
	return errors.Is(err, forge.ErrNotFound) || errors.Is(err, forge.ErrForbidden)
}

// explanation returns the words of a refusal. Gitea quotes a token that it does not know.
func explanation(body []byte, token string) string {
	var said struct{ Message, Error, Errors json.RawMessage }
	// A proxy's page of HTML explains nothing.
	_ = json.Unmarshal(body, &said)
	text := strings.Trim(cmp.Or(string(said.Message), string(said.Error)), `"`)
	if details := string(said.Errors); len(details) > len("null") {
		text += " " + details
	}
	if token != "" {
		text = strings.ReplaceAll(text, token, "[the token]")
	}
	return plaintext.Shorten(plaintext.Printable(text), 500)
}

// RateLimit returns the limit that a response tells of, or nil.
func RateLimit(response *http.Response, now time.Time) *forge.RateLimitError {
	header := response.Header
	spent := cmp.Or(header.Get("X-RateLimit-Remaining"), header.Get("RateLimit-Remaining")) == "0"
	retryAfter := header.Get("Retry-After")
	if status := response.StatusCode; status != http.StatusTooManyRequests && (status != http.StatusForbidden || !spent && retryAfter == "") {
		return nil
	}
	wait := time.Minute
	if seconds, err := strconv.ParseInt(retryAfter, 10, 32); err == nil {
		wait = time.Duration(seconds) * time.Second
	} else if reset, err := strconv.ParseInt(cmp.Or(header.Get("X-RateLimit-Reset"), header.Get("RateLimit-Reset")), 10, 64); err == nil && spent {
		wait = time.Unix(reset, 0).Sub(now)
	}
	return &forge.RateLimitError{Until: now.Add(min(max(wait, time.Second), time.Hour))}
}
