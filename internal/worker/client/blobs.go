package client

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"

	"connectrpc.com/connect"
	"github.com/cenkalti/backoff/v5"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Blobs stores and fetches the blobs of the run's tree.
type Blobs struct {
	client *Client
	dir    string
}

// Blobs returns the tree's blobs. Downloads take up space in dir while open.
func (c *Client) Blobs(dir string) Blobs { return Blobs{client: c, dir: dir} }

// Put stores all of content, and returns its id.
func (b Blobs) Put(ctx context.Context, content io.ReadSeeker) (id string, err error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", err
	}
	hash := sha256.New()
	size, err := io.Copy(hash, content)
	if err != nil {
		return "", err
	}
	err = b.client.useStore(ctx, "storing a checkpoint", func() (err error) {
		id, err = b.upload(ctx, &pb.PutBlobRequest{Id: hex.EncodeToString(hash.Sum(nil)), Size: size}, content)
		return err
	})
	return id, err
}

// upload puts the start of content into the request that announces it.
func (b Blobs) upload(ctx context.Context, request *pb.PutBlobRequest, content io.ReadSeeker) (string, error) {
	if _, err := content.Seek(0, io.SeekStart); err != nil {
		return "", backoff.Permanent(err)
	}
	// Cancelling abandons the upload, where closing would store a part of it.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := b.client.rpc.PutBlob(ctx)
	chunk := make([]byte, min(request.GetSize()+1, workerenv.BlobChunkBytes))
	for ; ; request = (&pb.PutBlobRequest{}) {
		n, err := io.ReadFull(content, chunk)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil && !errors.Is(err, io.ErrUnexpectedEOF) {
			return "", backoff.Permanent(err)
		}
		request.Data = chunk[:n]
		// After io.EOF, the answer says why the gateway stopped reading.
		if err := stream.Send(request); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return "", err
		}
	}
	response, err := stream.CloseAndReceive()
	if err != nil {
		return "", err
	}
	return response.Msg.GetId(), nil
}

// Get returns a blob. It is downloaded whole first, so that no reader sees a
// broken connection, or the start of a blob that turns out to be damaged.
func (b Blobs) Get(ctx context.Context, id string) (io.ReadCloser, error) {
	file, err := os.CreateTemp(b.dir, "blob-")
	if err != nil {
		return nil, err
	}
	// Without a name, the file is gone as soon as it is closed.
	if err = os.Remove(file.Name()); err == nil {
		err = b.client.useStore(ctx, "fetching a checkpoint", func() error { return b.download(ctx, id, file) })
	}
	if Refused(err, connect.CodeNotFound) {
		err = fmt.Errorf("%w: %w", fs.ErrNotExist, err)
	}
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return file, nil
}

func (b Blobs) download(ctx context.Context, id string, file *os.File) error {
	stream, err := b.client.rpc.GetBlob(ctx, connect.NewRequest(&pb.GetBlobRequest{Id: id}))
	if err != nil {
		return err
	}
	to := io.NewOffsetWriter(file, 0)
	return each(stream, func(response *pb.GetBlobResponse) error {
		_, err := to.Write(response.GetData())
		return backoff.Permanent(err)
	})
}
