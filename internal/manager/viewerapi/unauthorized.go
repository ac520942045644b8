package viewerapi

import (
	"context"
	"io"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/manager/rpc"
)

// maxUnauthorizedBytes is ample for the message that says which right a call needs.
const maxUnauthorizedBytes = 2 * maxHandoffBytes

type limitKey struct{}

// limitedBody lets little be read until the caller's right is known. A call uses it from one goroutine.
type limitedBody struct {
	io.ReadCloser
	response http.ResponseWriter
	read     int
	lifted   bool
}

func (b *limitedBody) Read(p []byte) (int, error) {
	if !b.lifted {
		if b.read >= maxUnauthorizedBytes {
			return 0, malformed("its first message is too long")
		}
		p = p[:min(len(p), maxUnauthorizedBytes-b.read)]
	}
	n, err := b.ReadCloser.Read(p)
	b.read += n
	return n, err
}

// limitUnauthorized keeps whoever can merely sign in from having much decoded.
func limitUnauthorized(next http.Handler) http.Handler {
	errorWriter := connect.NewErrorWriter()
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if err := rpc.RequireBinary(r); err != nil {
			// If this fails the caller has gone, and there is nobody to tell.
			_ = errorWriter.Write(w, r, err)
			return
		}
		body := &limitedBody{ReadCloser: r.Body, response: w}
		r = r.WithContext(context.WithValue(r.Context(), limitKey{}, body))
		r.Body = body
		next.ServeHTTP(w, r)
	})
}

// liftLimit lets the rest of an authorized call be read, for so long.
func liftLimit(ctx context.Context, timeout time.Duration) {
	body := ctx.Value(limitKey{}).(*limitedBody)
	body.lifted = true
	// Every server of the standard library supports deadlines.
	_ = http.NewResponseController(body.response).SetReadDeadline(time.Now().Add(timeout))
}
