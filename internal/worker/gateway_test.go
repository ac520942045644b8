package worker_test

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"path"
	"slices"
	"sync"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// gateway serves one run by the rules of the worker protocol. Its fields are
// guarded by mu, which edit and await take.
type gateway struct {
	agentrunv1connect.UnimplementedWorkerServiceHandler

	// podStays is set if the run has not seen the pod being deleted.
	podStays bool

	mu      sync.Mutex
	changed chan struct{}

	config *pb.WorkerConfig
	// token is the current execution's.
	token     string
	state     *pb.RunState
	inbox     []*pb.Input
	segments  [][]byte
	blobs     map[string][]byte
	allowance int64
	budgeted  bool
	// opaqueWaits is the feature gate, turned off.
	opaqueWaits bool
	childFiles  *pb.GetChildFilesResponse

	calls    []string
	reports  []*pb.ReportRequest
	progress *pb.Progress
	endings  []*pb.TurnEnded
	sent     []*pb.SendRequest
	spawns   []*pb.SpawnRequest
	// turnOpen outlives an execution, as a run's phase does.
	turnOpen bool

	// before and after see each call by name, and may replace its answer with an error.
	before, after func(call string) error
}

func newGateway(config *pb.WorkerConfig) *gateway {
	pass := func(string) error { return nil }
	return &gateway{
		changed:   make(chan struct{}),
		config:    config,
		state:     &pb.RunState{},
		blobs:     map[string][]byte{},
		allowance: 1_000_000,
		before:    pass,
		after:     pass,
	}
}

func refusal(code connect.Code, message string) error {
	return connect.NewError(code, errors.New(message))
}

func (g *gateway) edit(change func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	change()
	close(g.changed)
	g.changed = make(chan struct{})
}

func (g *gateway) await(ctx context.Context, condition func() bool) error {
	for {
		g.mu.Lock()
		met, changed := condition(), g.changed
		g.mu.Unlock()
		if met {
			return nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (g *gateway) setMode(mode pb.RunState_Mode) {
	g.state = proto.CloneOf(g.state)
	g.state.Version++
	g.state.Mode, g.state.Budgeted, g.state.InputsAccepted = mode, g.budgeted, int64(len(g.inbox))
}

// accept adds an input to the inbox, and wakes a run that is at rest.
func (g *gateway) accept(input *pb.Input) {
	input.Number = int64(len(g.inbox)) + 1
	if input.Id == "" {
		input.Id = fmt.Sprint("input-", input.Number)
	}
	g.inbox = append(g.inbox, input)
	if mode := g.state.Mode; mode == pb.RunState_MODE_WAIT || mode == pb.RunState_MODE_IDLE {
		g.advance()
	}
}

// advance opens a turn if one is due, and else puts the run to rest.
func (g *gateway) advance() {
	switch {
	case g.turnOpen:
		g.setMode(pb.RunState_MODE_TURN)
	case int64(len(g.inbox)) > g.progress.GetInputsThrough():
		g.setMode(pb.RunState_MODE_TURN)
		g.turnOpen = true
		g.state.Turn++
		g.state.TurnInputsThrough = int64(len(g.inbox))
		g.state.TimedOut = g.inbox[len(g.inbox)-1].Kind == pb.Input_KIND_TIMEOUT
	case len(g.endings) > 0 && g.endings[len(g.endings)-1].GetYielded() != nil:
		g.setMode(pb.RunState_MODE_WAIT)
	default:
		g.setMode(pb.RunState_MODE_IDLE)
	}
}

// serve runs one call's effect under the lock, between the two hooks.
func (g *gateway) serve(ctx context.Context, effect func() error) (err error) {
	info, _ := connect.CallInfoForHandlerContext(ctx)
	call, header := path.Base(info.Spec().Procedure), info.RequestHeader()
	g.edit(func() {
		g.calls = append(g.calls, call)
		if header.Get("Authorization") != "Bearer "+g.token ||
			header.Get(workerenv.RunNameHeader) != g.config.RunName || header.Get(workerenv.RunUIDHeader) != runUID {
			err = refusal(connect.CodePermissionDenied, "not the current execution")
			return
		}
		if err = g.before(call); err == nil {
			err = effect()
		}
		if err == nil {
			err = g.after(call)
		}
	})
	return err
}

func unary[Response any](ctx context.Context, g *gateway, effect func(*Response) error) (*connect.Response[Response], error) {
	response := new(Response)
	if err := g.serve(ctx, func() error { return effect(response) }); err != nil {
		return nil, err
	}
	return connect.NewResponse(response), nil
}

func (g *gateway) GetConfig(ctx context.Context, _ *connect.Request[pb.GetConfigRequest]) (*connect.Response[pb.GetConfigResponse], error) {
	return unary(ctx, g, func(response *pb.GetConfigResponse) error {
		response.Config = proto.CloneOf(g.config)
		return nil
	})
}

func (g *gateway) decodedSegments() []*pb.Segment {
	segments := make([]*pb.Segment, len(g.segments))
	for i, encoded := range g.segments {
		segments[i] = &pb.Segment{}
		if err := proto.Unmarshal(encoded, segments[i]); err != nil {
			panic(err)
		}
	}
	return segments
}

func (g *gateway) store(entries ...*pb.Entry) {
	encoded, err := proto.Marshal(&pb.Segment{Entries: entries})
	if err != nil {
		panic(err)
	}
	g.segments = append(g.segments, encoded)
}

func (g *gateway) ReadTranscript(
	ctx context.Context, request *connect.Request[pb.ReadTranscriptRequest], stream *connect.ServerStream[pb.ReadTranscriptResponse],
) error {
	var segments []*pb.Segment
	err := g.serve(ctx, func() error {
		segments = g.decodedSegments()[request.Msg.AfterSegment:]
		return nil
	})
	for _, segment := range segments {
		if err := stream.Send(&pb.ReadTranscriptResponse{Segment: segment}); err != nil {
			return err
		}
	}
	return err
}

func (g *gateway) Append(ctx context.Context, request *connect.Request[pb.AppendRequest]) (*connect.Response[pb.AppendResponse], error) {
	return unary(ctx, g, func(*pb.AppendResponse) error {
		switch i := int(request.Msg.Number) - 1; {
		case i == len(g.segments):
			g.segments = append(g.segments, request.Msg.Segment)
		case i > len(g.segments):
			return refusal(connect.CodeInvalidArgument, "a segment is missing")
		case !bytes.Equal(g.segments[i], request.Msg.Segment):
			return refusal(connect.CodeAlreadyExists, "the number is taken")
		}
		return nil
	})
}

func (g *gateway) Watch(ctx context.Context, request *connect.Request[pb.WatchRequest], stream *connect.ServerStream[pb.WatchResponse]) error {
	if err := g.serve(ctx, func() error { return nil }); err != nil {
		return err
	}
	after, news := int(request.Msg.AfterInput), &pb.WatchResponse{}
	for {
		if err := g.await(ctx, func() bool {
			changed := g.state != news.State || len(g.inbox) > after
			news = &pb.WatchResponse{State: g.state, Inputs: g.inbox[after:]}
			return changed
		}); err != nil {
			return err
		}
		for _, input := range news.Inputs {
			after++
			if err := stream.Send(&pb.WatchResponse{Inputs: []*pb.Input{input}}); err != nil {
				return err
			}
		}
		if err := stream.Send(&pb.WatchResponse{State: news.State}); err != nil {
			return err
		}
	}
}

func (g *gateway) Report(ctx context.Context, request *connect.Request[pb.ReportRequest]) (*connect.Response[pb.ReportResponse], error) {
	return unary(ctx, g, func(response *pb.ReportResponse) error {
		report := request.Msg
		g.reports, g.progress = append(g.reports, report), report.Progress
		switch ending, leaving := report.GetTurnEnded(), report.GetLeaving(); {
		case report.GetSetupEnded() != nil && g.state.Mode == pb.RunState_MODE_SETUP:
			g.advance()
		case ending != nil && g.turnOpen && ending.Number == g.state.Turn:
			g.endings, g.turnOpen = append(g.endings, ending), false
			g.advance()
		case leaving != nil && g.podStays:
		case leaving.GetCause() == pb.ReportRequest_Leaving_CAUSE_TERMINATED, leaving != nil && !g.turnOpen:
			g.setMode(pb.RunState_MODE_EXIT)
		}
		if report.LeaveIfIdle && g.state.Mode == pb.RunState_MODE_IDLE {
			g.setMode(pb.RunState_MODE_EXIT)
		}
		response.State, response.TokenAllowance = g.state, g.allowance
		return nil
	})
}

func (g *gateway) PrepareWait(ctx context.Context, request *connect.Request[pb.PrepareWaitRequest]) (*connect.Response[pb.PrepareWaitResponse], error) {
	return unary(ctx, g, func(response *pb.PrepareWaitResponse) error {
		response.Call = &pb.ToolCall{Use: request.Msg.Use, Variant: &pb.ToolCall_WaitForEvents{WaitForEvents: request.Msg.Wait}}
		if g.opaqueWaits {
			response.Call.Variant = &pb.ToolCall_Server{Server: &pb.ServerCall{Payload: []byte("\xff" + secretValue)}}
		}
		if request.Msg.Wait.Until == pb.WaitForEvents_UNTIL_ALL_CHILDREN && len(g.spawns) == 0 {
			return refusal(connect.CodeFailedPrecondition, "there is no child to wait for")
		}
		return nil
	})
}

func (g *gateway) Spawn(ctx context.Context, request *connect.Request[pb.SpawnRequest]) (*connect.Response[pb.SpawnResponse], error) {
	return unary(ctx, g, func(response *pb.SpawnResponse) error {
		g.spawns = append(g.spawns, request.Msg)
		for _, child := range request.Msg.Children {
			result := &pb.SpawnResponse_Result{Name: child.Name, RunName: g.config.RunName + "-" + child.Name}
			if child.Name == "taken" {
				result.Error = "the name is taken"
			}
			response.Results = append(response.Results, result)
		}
		return nil
	})
}

func (g *gateway) Send(ctx context.Context, request *connect.Request[pb.SendRequest]) (*connect.Response[pb.SendResponse], error) {
	return unary(ctx, g, func(response *pb.SendResponse) error {
		message := request.Msg
		response.RunName = message.To
		switch {
		case message.To == g.config.RunName:
			return refusal(connect.CodeInvalidArgument, "a run cannot message itself")
		case slices.ContainsFunc(g.sent, func(sent *pb.SendRequest) bool { return sent.CallId == message.CallId }):
			return nil
		case message.To == "":
			g.accept(&pb.Input{Kind: pb.Input_KIND_PROMPT, Text: message.Text})
		}
		g.sent = append(g.sent, message)
		return nil
	})
}

func (g *gateway) GetChildFiles(ctx context.Context, _ *connect.Request[pb.GetChildFilesRequest]) (*connect.Response[pb.GetChildFilesResponse], error) {
	return unary(ctx, g, func(response *pb.GetChildFilesResponse) error {
		if g.childFiles == nil {
			return refusal(connect.CodeNotFound, "there is no such child")
		}
		proto.Merge(response, g.childFiles)
		return nil
	})
}

func (g *gateway) PutBlob(ctx context.Context, stream *connect.ClientStream[pb.PutBlobRequest]) (*connect.Response[pb.PutBlobResponse], error) {
	var blob []byte
	for stream.Receive() {
		blob = append(blob, stream.Msg().Data...)
	}
	if err := stream.Err(); err != nil {
		return nil, err
	}
	return unary(ctx, g, func(response *pb.PutBlobResponse) error {
		response.Id = fmt.Sprintf("%x", sha256.Sum256(blob))
		g.blobs[response.Id] = blob
		return nil
	})
}

func (g *gateway) GetBlob(ctx context.Context, request *connect.Request[pb.GetBlobRequest], stream *connect.ServerStream[pb.GetBlobResponse]) error {
	var blob []byte
	err := g.serve(ctx, func() error {
		if blob = g.blobs[request.Msg.Id]; blob == nil {
			return refusal(connect.CodeNotFound, "there is no such blob")
		}
		return nil
	})
	for chunk := range slices.Chunk(blob, workerenv.BlobChunkBytes) {
		if err := stream.Send(&pb.GetBlobResponse{Data: chunk}); err != nil {
			return err
		}
	}
	return err
}
