package viewer

import (
	"cmp"
	"context"
	"io"
	"maps"
	"slices"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/chunks"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Download passes read a run's latest checkpoint: its header, and its packs end to end.
func (c *Client) Download(ctx context.Context, run *pb.RunReference, read func(*pb.DownloadResponse_Header, io.Reader) error) error {
	cache := openPackCache(c.PackCache)
	defer cache.close()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := c.snapshots().Download(ctx, connect.NewRequest(&pb.DownloadRequest{Run: run, HavePacks: slices.Collect(maps.Keys(cache.held))}))
	if err != nil {
		return Explain(err)
	}
	defer func() { cancel(); _ = stream.Close() }()
	if !stream.Receive() {
		return Explain(cmp.Or(stream.Err(), io.ErrUnexpectedEOF))
	}
	header := stream.Msg().GetHeader()
	packs, assembled := io.Pipe()
	broken := make(chan error, 1)
	go func() {
		err := cache.assemble(header, chunks.NewReader(stream), assembled)
		broken <- Explain(err)
		assembled.CloseWithError(err)
	}()
	if err = read(header, packs); err != nil {
		select {
		case cause := <-broken:
			// A broken download is the cause of whatever its reader made of it.
			return cmp.Or(cause, err)
		default:
		}
	}
	cancel()
	_ = packs.Close()
	<-broken
	return err
}
