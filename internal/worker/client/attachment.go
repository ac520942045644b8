package client

import (
	"context"

	"connectrpc.com/connect"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// GetAttachment returns a file that came with one of the run's inputs.
func (c *Client) GetAttachment(ctx context.Context, id string) (content []byte, err error) {
	err = c.useStore(ctx, "fetching an attached file", func() error {
		stream, err := c.rpc.GetAttachment(ctx, connect.NewRequest(&pb.GetAttachmentRequest{Id: id}))
		if err != nil {
			return err
		}
		content = content[:0]
		return each(stream, func(response *pb.GetAttachmentResponse) error {
			content = append(content, response.GetData()...)
			return nil
		})
	})
	return content, err
}
