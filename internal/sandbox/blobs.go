//go:build unix

package sandbox

import (
	"bufio"
	"context"
	"errors"
	"io"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
)

// blobs reaches the store through the worker, which has the gateway's token.
type blobs struct{ worker *sandboxapi.Peer }

func (b blobs) Put(ctx context.Context, content io.ReadSeeker) (string, error) {
	size, err := content.Seek(0, io.SeekEnd)
	if err == nil {
		_, err = content.Seek(0, io.SeekStart)
	}
	if err != nil {
		return "", err
	}
	return sandboxapi.PutBlob.Stream(ctx, b.worker, size, sandboxapi.Streams{In: content})
}

func (b blobs) Get(ctx context.Context, id string) (io.ReadCloser, error) {
	from, to := io.Pipe()
	go func() {
		_, err := sandboxapi.GetBlob.Stream(ctx, b.worker, id, sandboxapi.Streams{Out: to})
		to.CloseWithError(err)
	}()
	// The worker sends nothing before it has the whole blob, so the first byte shows that there is one.
	blob := bufio.NewReader(from)
	if _, err := blob.Peek(1); err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return struct {
		io.Reader
		io.Closer
	}{blob, from}, nil
}
