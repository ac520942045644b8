package worker

import (
	"context"
	"fmt"
	"io"
	"os"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/workspace"
)

// maxBlobBytes is the most that the gateway takes.
const maxBlobBytes = 8 << 30

// ServeBlobs lets a sandbox store and fetch the blobs of the run's tree. An upload waits
// in dir, so that it can be sent again if the gateway is away.
func ServeBlobs(sandbox *sandboxapi.Peer, blobs workspace.Blobs, dir string) {
	sandboxapi.PutBlob.HandleStream(sandbox, func(ctx context.Context, size int64, streams sandboxapi.Streams) (string, error) {
		if size < 0 || size > maxBlobBytes {
			return "", fmt.Errorf("a blob of %d bytes, where the limit is %d", size, int64(maxBlobBytes))
		}
		spool, err := os.CreateTemp(dir, "upload-")
		if err != nil {
			return "", err
		}
		defer spool.Close()
		// Without a name, the file is gone as soon as it is closed.
		if err := os.Remove(spool.Name()); err != nil {
			return "", err
		}
		if _, err := io.CopyN(spool, streams.In, size); err != nil {
			return "", fmt.Errorf("receiving a blob: %w", err)
		}
		return blobs.Put(ctx, spool)
	})
	sandboxapi.GetBlob.HandleStream(sandbox, func(ctx context.Context, id string, streams sandboxapi.Streams) (sandboxapi.None, error) {
		blob, err := blobs.Get(ctx, id)
		if err != nil {
			return sandboxapi.None{}, err
		}
		defer blob.Close()
		// Fewer, larger writes wake the sandbox less often. A file's own WriteTo would ignore the buffer.
		_, err = io.CopyBuffer(streams.Out, struct{ io.Reader }{blob}, make([]byte, workerenv.BlobChunkBytes))
		return sandboxapi.None{}, err
	})
}
