package controllers_test

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// scriptedWorker speaks the worker protocol one call at a time, so that a test
// can put anything between two calls.
type scriptedWorker struct {
	t       *testing.T
	script  *script
	gateway func() http.Handler
	headers http.Header
	// pause hands control back to the test, and returns false if that is over.
	pause func(struct{}) bool

	rpc      agentrunv1connect.WorkerServiceClient
	segments int64
	entries  []*pb.Entry
	inTurn   bool
}

// script is what a run's agent still has to do. An action returns how the turn
// ends, if it does, and whether it is over itself.
type (
	script []action
	action func(w *scriptedWorker) (ending *pb.TurnEnded, over bool)
)

// exit unwinds a worker that has been stopped.
type exit struct{}

// Do calls the gateway in this goroutine. A watch ends after its first message.
func (w *scriptedWorker) Do(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithCancel(request.Context())
	defer cancel()
	maps.Copy(request.Header, w.headers)
	response := flushRecorder{httptest.NewRecorder(), func() {}}
	if request.URL.Path == agentrunv1connect.WorkerServiceWatchProcedure {
		response.flushed = cancel
	}
	w.gateway().ServeHTTP(response, request.WithContext(ctx))
	return response.Result(), nil
}

type flushRecorder struct {
	*httptest.ResponseRecorder
	flushed func()
}

func (r flushRecorder) Flush() { r.flushed() }

// retry repeats a call until it is answered, as the protocol asks.
func (w *scriptedWorker) retry(call func(ctx context.Context) error) {
	for w.pause(struct{}{}) {
		err := call(w.t.Context())
		if err == nil {
			return
		}
		if code := connect.CodeOf(err); code != connect.CodeUnavailable {
			if code != connect.CodePermissionDenied {
				w.t.Errorf("a call was refused: %v", err)
			}
			break
		}
	}
	panic(exit{})
}

func unary[Q, A any](w *scriptedWorker, rpc func(context.Context, *connect.Request[Q]) (*connect.Response[A], error), request *Q) (answer *A) {
	w.retry(func(ctx context.Context) error {
		response, err := rpc(ctx, connect.NewRequest(request))
		if err == nil {
			answer = response.Msg
		}
		return err
	})
	return answer
}

func (w *scriptedWorker) run(pause func(struct{}) bool) {
	defer func() {
		if cause := recover(); cause != nil && cause != (exit{}) {
			panic(cause)
		}
	}()
	w.pause, w.rpc = pause, agentrunv1connect.NewWorkerServiceClient(w, "https://gateway.test")
	w.retry(w.readTranscript)
	w.record(&pb.Entry{Kind: &pb.Entry_SetupPhaseEnded{SetupPhaseEnded: &pb.SetupPhaseEnded{}}})
	w.report(&pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}})
	for {
		var update *pb.WatchResponse
		w.retry(func(ctx context.Context) error {
			stream, err := w.rpc.Watch(ctx, connect.NewRequest(&pb.WatchRequest{AfterInput: int64(len(inputsOf(w.entries)))}))
			if err != nil {
				return err
			}
			defer func() { _ = stream.Close() }()
			if !stream.Receive() {
				return stream.Err()
			}
			update = stream.Msg()
			return nil
		})
		if state := update.GetState(); state.GetMode() == pb.RunState_MODE_TURN && state.GetTurn() > turnsOf(w.entries) {
			w.takeTurn(state, update.GetInputs())
		}
	}
}

func (w *scriptedWorker) readTranscript(ctx context.Context) error {
	stream, err := w.rpc.ReadTranscript(ctx, connect.NewRequest(&pb.ReadTranscriptRequest{AfterSegment: w.segments}))
	if err != nil {
		return err
	}
	defer func() { _ = stream.Close() }()
	for stream.Receive() {
		w.segments, w.entries = w.segments+1, append(w.entries, stream.Msg().GetSegment().GetEntries()...)
	}
	return stream.Err()
}

func (w *scriptedWorker) record(entries ...*pb.Entry) {
	segment, err := proto.Marshal(&pb.Segment{Entries: entries})
	if err != nil {
		w.t.Error(err)
	}
	unary(w, w.rpc.Append, &pb.AppendRequest{Number: w.segments + 1, Segment: segment})
	w.segments, w.entries = w.segments+1, append(w.entries, entries...)
}

func (w *scriptedWorker) report(request *pb.ReportRequest) {
	request.Progress = &pb.Progress{Segments: w.segments, InputsThrough: int64(len(inputsOf(w.entries)))}
	if unary(w, w.rpc.Report, request).GetState().GetMode() == pb.RunState_MODE_EXIT {
		panic(exit{})
	}
}

// takeTurn drops no repeats, so that any that the manager makes show.
func (w *scriptedWorker) takeTurn(state *pb.RunState, inputs []*pb.Input) {
	w.inTurn = true
	defer func() { w.inTurn = false }()
	entries := []*pb.Entry{{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: state.GetTurn()}}}}
	for _, input := range inputs {
		if input.GetNumber() <= state.GetTurnInputsThrough() {
			entries = append(entries, &pb.Entry{Kind: &pb.Entry_Input{Input: input}})
		}
	}
	if len(entries) == 1 || state.GetTimedOut() != (entries[len(entries)-1].GetInput().GetKind() == pb.Input_KIND_TIMEOUT) {
		w.t.Errorf("a turn began as %v with %v", state, entries[1:])
	}
	w.record(entries...)
	w.report(&pb.ReportRequest{Event: &pb.ReportRequest_TurnTaken_{TurnTaken: &pb.ReportRequest_TurnTaken{Number: state.GetTurn()}}})

	var ending *pb.TurnEnded
	for ending == nil {
		if len(*w.script) == 0 {
			w.t.Errorf("a turn began after the script's end, with %v", entries[1:])
			panic(exit{})
		}
		var over bool
		if ending, over = (*w.script)[0](w); over {
			*w.script = (*w.script)[1:]
		}
	}
	ending.Number = state.GetTurn()
	w.record(&pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}})
	w.report(&pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: ending}, LeaveIfIdle: true})
}

// inputsOf describes each input in a few words, of which the first is its sender or kind.
func inputsOf(entries []*pb.Entry) (inputs []string) {
	for _, entry := range entries {
		if input := entry.GetInput(); input != nil {
			kind := strings.ToLower(strings.TrimPrefix(input.GetKind().String(), "KIND_"))
			inputs = append(inputs, strings.Join(strings.Fields(fmt.Sprintln(cmp.Or(input.GetFrom(), kind), input.GetPhase(), input.GetText())), " "))
		}
	}
	return inputs
}

func turnsOf(entries []*pb.Entry) (turns int32) {
	for _, entry := range entries {
		turns = max(turns, entry.GetTurnStarted().GetNumber())
	}
	return turns
}

func spawns(name string) action {
	return func(w *scriptedWorker) (*pb.TurnEnded, bool) {
		answer := unary(w, w.rpc.Spawn, &pb.SpawnRequest{Children: []*pb.SpawnRequest_Child{{Name: name, Prompt: "go"}}})
		if refusal := answer.GetResults()[0].GetError(); refusal != "" {
			w.t.Errorf("the child %s was refused: %s", name, refusal)
		}
		return nil, true
	}
}

func sends(to, text string) action {
	return func(w *scriptedWorker) (*pb.TurnEnded, bool) {
		unary(w, w.rpc.Send, &pb.SendRequest{CallId: to + text, To: to, Text: text})
		return nil, true
	}
}

// awaits waits as often as it takes for an input to come.
func awaits(input string, wait *pb.WaitForEvents) action {
	return func(w *scriptedWorker) (*pb.TurnEnded, bool) {
		inputs := inputsOf(w.entries)
		if slices.Contains(inputs, input) {
			return nil, true
		}
		call := unary(w, w.rpc.PrepareWait, &pb.PrepareWaitRequest{Wait: wait, InputsThrough: int64(len(inputs))}).GetCall()
		return &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: call}}}, false
	}
}

func asks(question string) action {
	return func(*scriptedWorker) (*pb.TurnEnded, bool) {
		return &pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{Id: "q", Text: question}}}, true
	}
}

func finishes(summary string) action {
	return func(*scriptedWorker) (*pb.TurnEnded, bool) {
		return &pb.TurnEnded{Outcome: &pb.TurnEnded_Finished_{Finished: &pb.TurnEnded_Finished{Summary: summary, Success: true}}}, true
	}
}
