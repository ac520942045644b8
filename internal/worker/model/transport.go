package model

import (
	"context"
	"fmt"
	"io"
	"mime"
	"net/http"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxErrorBodyBytes = 64 << 10
	// maxStreamBytes stops a server that never stops. Framing is most of a stream.
	maxStreamBytes = 256 << 20
	// drainTimeout is how long the end of a response may lag its last event.
	drainTimeout = 20 * time.Millisecond
)

// transport is the SDKs' HTTP client. It gives every API the same errors, and
// ends a request whose server has gone silent.
type transport struct {
	client       *http.Client
	authorize    func(*http.Request) error
	stallTimeout time.Duration
}

func newTransport(stallTimeout time.Duration) *transport {
	connections := http.DefaultTransport.(*http.Transport).Clone()
	// A connection that outlasts a wait spares the wake a handshake.
	connections.IdleConnTimeout = 0
	return &transport{stallTimeout: stallTimeout, client: &http.Client{
		Transport: connections,
		// net/http would take the key's header along to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Do returns a stream of events, or an error.
func (t *transport) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancelCause(request.Context())
	body := &watchedBody{cancel: cancel, timeout: t.stallTimeout}
	body.timer = time.AfterFunc(t.stallTimeout, func() {
		cancel(fmt.Errorf("the server sent nothing for %s", t.stallTimeout))
	})
	response, err := t.send(request.WithContext(ctx))
	if err != nil {
		body.release()
		return nil, err
	}
	body.ReadCloser, response.Body = response.Body, body

	mediaType, _, _ := mime.ParseMediaType(response.Header.Get("Content-Type"))
	if response.StatusCode == http.StatusOK && mediaType != "text/html" && mediaType != "application/json" {
		response.Body = newEventReader(body)
		return response, nil
	}
	defer body.Close()
	text, _ := io.ReadAll(io.LimitReader(body, maxErrorBodyBytes))
	if response.StatusCode == http.StatusOK && gjson.GetBytes(text, "error").IsObject() {
		return nil, parseError(0, response.Header, text)
	}
	if response.StatusCode < http.StatusBadRequest {
		return nil, &Error{Kind: RequestRefused, Message: fmt.Sprintf("%s answered %s and no event stream; check model.baseURL: %s",
			request.URL.Redacted(), response.Status, text)}
	}
	return nil, parseError(response.StatusCode, response.Header, text)
}

func (t *transport) send(request *http.Request) (*http.Response, error) {
	if err := t.authorize(request); err != nil {
		return nil, err
	}
	return t.client.Do(request)
}

// watchedBody puts off its request's end for as long as bytes arrive.
type watchedBody struct {
	io.ReadCloser
	cancel  context.CancelCauseFunc
	timer   *time.Timer
	timeout time.Duration
	read    int
}

func (b *watchedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	b.timer.Reset(b.timeout)
	if b.read += n; b.read > maxStreamBytes {
		return n, errTooLong()
	}
	return n, err
}

// Close reads to the end first, since only then is the connection used again.
func (b *watchedBody) Close() error {
	defer b.release()
	b.timer.Reset(drainTimeout)
	_, _ = io.Copy(io.Discard, b.ReadCloser)
	return b.ReadCloser.Close()
}

func (b *watchedBody) release() {
	b.timer.Stop()
	b.cancel(nil)
}
