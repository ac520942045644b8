// Package client is the worker's end of the gateway protocol. Each call is tried
// again until it is answered, refused for good, or its context ends.
package client

import (
	"context"
	"net"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/worker/podlog"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// Options say where the gateway is, and who is calling.
type Options struct {
	URL string
	// CA is the only certificate authority that is trusted, as PEM.
	CA        string
	TokenFile string
	RunName   string
	RunUID    string
	Log       *podlog.Log
	// Dial, if set, opens the connection.
	Dial func(ctx context.Context, network, address string) (net.Conn, error)
}

// Client calls the gateway. It is safe for concurrent use.
type Client struct {
	rpc   agentrunv1connect.WorkerServiceClient
	pulls agentrunv1connect.PullRequestServiceClient
	log   *podlog.Log
	store storeCalls
	// caller is nil for a Client from Over.
	caller *authenticated
}

// New returns a Client, which connects on its first call.
func New(options Options) (*Client, error) {
	httpClient, err := newAuthenticated(options)
	if err != nil {
		return nil, err
	}
	client := Over(httpClient, options.URL, options.Log)
	client.caller = httpClient
	return client, nil
}

// Over returns a Client of whatever serves the worker protocol behind httpClient.
func Over(httpClient connect.HTTPClient, url string, log *podlog.Log) *Client {
	return &Client{
		log:   log,
		pulls: agentrunv1connect.NewPullRequestServiceClient(httpClient, url, connect.WithAcceptCompression("gzip", nil, nil)),
		rpc: agentrunv1connect.NewWorkerServiceClient(httpClient, url,
			connect.WithReadMaxBytes(workerenv.MaxRPCBytes),
			connect.WithAcceptCompression("gzip", nil, nil)),
	}
}

// AwaitRun returns the run that has taken this warm worker's pod, once one has. Later calls are made for that run.
func (c *Client) AwaitRun(ctx context.Context) (*pb.AwaitRunResponse, error) {
	err := c.newAttempts("waiting for a run").run(ctx, func() error {
		response, err := c.rpc.AwaitRun(ctx, connect.NewRequest(&pb.AwaitRunRequest{}))
		if err == nil {
			c.caller.run.Store(response.Msg)
		}
		return err
	})
	return c.caller.run.Load(), err
}

// GetConfig says what to run.
func (c *Client) GetConfig(ctx context.Context) (*pb.WorkerConfig, error) {
	response, err := call(ctx, c, "getting the run's settings", c.rpc.GetConfig, &pb.GetConfigRequest{})
	return response.GetConfig(), err
}

// Report tells the run what its worker did. Each attempt takes fresh totals
// from progress.
func (c *Client) Report(ctx context.Context, request *pb.ReportRequest, progress func() *pb.Progress) (*pb.ReportResponse, error) {
	rpc := func(ctx context.Context, request *connect.Request[pb.ReportRequest]) (*connect.Response[pb.ReportResponse], error) {
		request.Msg.Progress = progress()
		return c.rpc.Report(ctx, request)
	}
	return call(ctx, c, "reporting to the run", rpc, request)
}

// PrepareWait checks a wait_for_events call, and says how to record it.
func (c *Client) PrepareWait(ctx context.Context, request *pb.PrepareWaitRequest) (*pb.PrepareWaitResponse, error) {
	return call(ctx, c, "preparing to wait", c.rpc.PrepareWait, request)
}

// Spawn creates children.
func (c *Client) Spawn(ctx context.Context, request *pb.SpawnRequest) (*pb.SpawnResponse, error) {
	return call(ctx, c, "spawning children", c.rpc.Spawn, request)
}

// Send messages a run of the same tree.
func (c *Client) Send(ctx context.Context, request *pb.SendRequest) (*pb.SendResponse, error) {
	return call(ctx, c, "sending a message", c.rpc.Send, request)
}

// GetChildFiles says where a child's files began and where they stand.
func (c *Client) GetChildFiles(ctx context.Context, name string) (*pb.GetChildFilesResponse, error) {
	return call(ctx, c, "finding a child's files", c.rpc.GetChildFiles, &pb.GetChildFilesRequest{Name: name})
}

// Watch passes on the run's state and the inputs after a number, each input
// once, across any number of connections. It returns only with an error.
func (c *Client) Watch(ctx context.Context, afterInput int64, receive func(*pb.WatchResponse)) error {
	attempts := c.newAttempts("watching the run")
	return attempts.run(ctx, func() error {
		stream, err := c.rpc.Watch(ctx, connect.NewRequest(&pb.WatchRequest{AfterInput: afterInput}))
		if err != nil {
			return err
		}
		if err := each(stream, func(response *pb.WatchResponse) error {
			for _, input := range response.GetInputs() {
				afterInput = max(afterInput, input.GetNumber())
			}
			// A state comes without its inputs while the gateway cannot read them from the store.
			if response.GetState().GetInputsAccepted() > afterInput {
				c.store.add(attempts)
			} else {
				c.store.remove(attempts)
				attempts.reset()
			}
			receive(response)
			return nil
		}); err != nil {
			return err
		}
		return errStreamEnded
	})
}

func each[T any](stream *connect.ServerStreamForClient[T], receive func(*T) error) error {
	defer stream.Close()
	for stream.Receive() {
		if err := receive(stream.Msg()); err != nil {
			return err
		}
	}
	return stream.Err()
}
