//go:build unix

package laptop

import (
	"context"
	"errors"
	"math"
	"slices"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// gateway serves the worker protocol for one run. A worker in place stores no blobs.
type gateway struct {
	agentrunv1connect.UnimplementedWorkerServiceHandler
	*run
}

func (g gateway) GetConfig(context.Context, *connect.Request[pb.GetConfigRequest]) (*connect.Response[pb.GetConfigResponse], error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return connect.NewResponse(&pb.GetConfigResponse{Config: &pb.WorkerConfig{
		RunName: runName, PodName: runName, Execution: g.workers, Model: g.options.Model, Instructions: instructions,
	}}), nil
}

func (g gateway) ReadTranscript(_ context.Context, request *connect.Request[pb.ReadTranscriptRequest], stream *connect.ServerStream[pb.ReadTranscriptResponse]) error {
	g.mu.Lock()
	segments := g.segments[request.Msg.GetAfterSegment():]
	g.mu.Unlock()
	for _, segment := range segments {
		if err := stream.Send(&pb.ReadTranscriptResponse{Segment: segment}); err != nil {
			return err
		}
	}
	return nil
}

func (g gateway) Append(_ context.Context, request *connect.Request[pb.AppendRequest]) (_ *connect.Response[pb.AppendResponse], err error) {
	segment := &pb.Segment{}
	if err := proto.Unmarshal(request.Msg.GetSegment(), segment); err != nil {
		return nil, connect.NewError(connect.CodeInvalidArgument, err)
	}
	g.change(func() {
		// A call can outlive the worker that made it.
		if !g.attended || request.Msg.GetNumber() != int64(len(g.segments))+1 {
			err = connect.NewError(connect.CodeAlreadyExists, errors.New("this execution is over"))
		} else if err = g.options.Record(segment.GetEntries()); err != nil {
			err = connect.NewError(connect.CodeFailedPrecondition, err)
		} else {
			g.add(segment)
		}
	})
	return connect.NewResponse(&pb.AppendResponse{}), err
}

func (g gateway) Watch(ctx context.Context, request *connect.Request[pb.WatchRequest], stream *connect.ServerStream[pb.WatchResponse]) error {
	for sent, first := request.Msg.GetAfterInput(), true; ; first = false {
		g.mu.Lock()
		news, changed := &pb.WatchResponse{State: g.state(), Inputs: slices.Clip(g.inputs[sent:]), ViewerArrived: first}, g.changed
		g.mu.Unlock()
		if err := stream.Send(news); err != nil {
			return err
		}
		sent += int64(len(news.GetInputs()))
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g gateway) Report(_ context.Context, request *connect.Request[pb.ReportRequest]) (*connect.Response[pb.ReportResponse], error) {
	g.change(func() { g.report(request.Msg) })
	g.mu.Lock()
	defer g.mu.Unlock()
	return connect.NewResponse(&pb.ReportResponse{State: g.state(), TokenAllowance: math.MaxInt64}), nil
}

func (g gateway) ShowDraft(_ context.Context, request *connect.Request[pb.ShowDraftRequest]) (*connect.Response[pb.ShowDraftResponse], error) {
	g.change(func() { g.draft = request.Msg.GetDraft() })
	return connect.NewResponse(&pb.ShowDraftResponse{Viewed: true}), nil
}

func needsCluster() error {
	return connect.NewError(connect.CodeFailedPrecondition, errors.New(
		"this session runs on the user's machine, where there are no other agents and no events: do the work yourself, or ask the user to /handoff"))
}

func (gateway) PrepareWait(context.Context, *connect.Request[pb.PrepareWaitRequest]) (*connect.Response[pb.PrepareWaitResponse], error) {
	return nil, needsCluster()
}

func (gateway) Spawn(context.Context, *connect.Request[pb.SpawnRequest]) (*connect.Response[pb.SpawnResponse], error) {
	return nil, needsCluster()
}

func (gateway) Send(context.Context, *connect.Request[pb.SendRequest]) (*connect.Response[pb.SendResponse], error) {
	return nil, needsCluster()
}

func (gateway) GetChildFiles(context.Context, *connect.Request[pb.GetChildFilesRequest]) (*connect.Response[pb.GetChildFilesResponse], error) {
	return nil, needsCluster()
}
