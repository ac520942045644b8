package simulator

import (
	"context"
	"io"
	"slices"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/podlog"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Agent takes one turn, and says how it ended.
type Agent func(context.Context, Turn) (*pb.TurnEnded, error)

// Turn is what an Agent is given.
type Turn struct {
	Run    string
	Number int32
	Inputs []*pb.Input
	// Began is when a real worker would have called its model.
	Began   time.Time
	Gateway *client.Client
}

// Wait ends the turn as wait_for_events does.
func (t Turn) Wait(ctx context.Context, wait *pb.WaitForEvents) (*pb.TurnEnded, error) {
	prepared, err := t.Gateway.PrepareWait(ctx, &pb.PrepareWaitRequest{
		Use: &pb.ToolUse{Id: "call", Name: "wait_for_events"}, Wait: wait, InputsThrough: t.Inputs[len(t.Inputs)-1].GetNumber(),
	})
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: prepared.GetCall()}}}, err
}

// Finish ends the turn as finish_task does.
func (Turn) Finish() (*pb.TurnEnded, error) {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Finished_{Finished: &pb.TurnEnded_Finished{Summary: "done", Success: true}}}, nil
}

// worker makes the calls that a real one makes, through the same client. It has no files.
type worker struct {
	pod          authenticationv1.BoundObjectReference
	options      client.Options
	agent        Agent
	leavesAtOnce bool
	stop         func()
	// toldAt is when the stream last brought something, in Unix nanoseconds.
	toldAt atomic.Int64

	gateway  *client.Client
	state    *pb.RunState
	pending  []*pb.Input
	progress pb.Progress
	turn     int32
}

func newWorker(pod *corev1.Pod, agent Agent, tokenFile string, stop func()) *worker {
	container := pod.Spec.Containers[0]
	env := map[string]string{}
	for _, variable := range container.Env {
		env[variable.Name] = variable.Value
	}
	return &worker{
		pod: authenticationv1.BoundObjectReference{Kind: "Pod", APIVersion: "v1", Name: pod.Name, UID: pod.UID},
		options: client.Options{
			URL: env[workerenv.GatewayURL], CA: env[workerenv.GatewayCA], TokenFile: tokenFile,
			RunName: env[workerenv.RunName], RunUID: string(agentrun.OwningRun(pod)),
			Log: podlog.New(io.Discard, secret.NewMasker()),
		},
		agent:        agent,
		leavesAtOnce: slices.Contains(container.Args, "--idle-on-complete=0s"),
		stop:         stop,
	}
}

// run returns nil once the execution is over.
func (w *worker) run(ctx context.Context) error {
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	err := w.setUp(ctx)
	news := make(chan *pb.WatchResponse)
	go func(after int64) {
		end(w.gateway.Watch(ctx, after, func(response *pb.WatchResponse) {
			w.toldAt.Store(time.Now().UnixNano())
			select {
			case news <- response:
			case <-ctx.Done():
			}
		}))
	}(w.progress.GetInputsThrough())
	if err == nil {
		err = w.report(ctx, &pb.ReportRequest{Event: &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}}})
	}
	for takenUp := w.state.GetTurn(); err == nil && w.state.GetMode() != pb.RunState_MODE_EXIT; {
		switch due := w.dueInputs(); {
		case due != nil:
			err = w.takeTurn(ctx, due, takenUp)
		case w.state.GetMode() == pb.RunState_MODE_HIBERNATE:
			leaving := &pb.ReportRequest_Leaving{Cause: pb.ReportRequest_Leaving_CAUSE_HIBERNATE, Turn: w.state.GetTurn()}
			err = w.report(ctx, &pb.ReportRequest{Event: &pb.ReportRequest_Leaving_{Leaving: leaving}})
		default:
			select {
			case response := <-news:
				w.pending = append(w.pending, response.GetInputs()...)
				w.learn(response.GetState())
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	if client.Refused(err, connect.CodePermissionDenied) {
		return nil
	}
	return err
}

func (w *worker) setUp(ctx context.Context) (err error) {
	if w.gateway, err = client.New(w.options); err != nil {
		return err
	}
	if _, err := w.gateway.GetConfig(ctx); err != nil {
		return err
	}
	if err := w.gateway.ReadTranscript(ctx, 0, w.count); err != nil {
		return err
	}
	return w.append(ctx,
		&pb.Entry{Kind: &pb.Entry_ExecutionStarted{ExecutionStarted: &pb.ExecutionStarted{}}},
		&pb.Entry{Kind: &pb.Entry_SetupPhaseEnded{SetupPhaseEnded: &pb.SetupPhaseEnded{}}})
}

// dueInputs returns the inputs of a turn that is open, once all are here.
func (w *worker) dueInputs() []*pb.Input {
	last := slices.IndexFunc(w.pending, func(input *pb.Input) bool { return input.GetNumber() == w.state.GetTurnInputsThrough() })
	if w.state.GetMode() != pb.RunState_MODE_TURN || w.state.GetTurn() <= w.turn || last < 0 {
		return nil
	}
	return w.pending[:last+1]
}

// takeTurn reports no take-up for the turn that the end of set-up took up.
func (w *worker) takeTurn(ctx context.Context, inputs []*pb.Input, takenUp int32) error {
	w.turn, w.pending = w.state.GetTurn(), w.pending[len(inputs):]
	turn := Turn{Run: w.options.RunName, Number: w.turn, Inputs: inputs, Began: time.Now(), Gateway: w.gateway}
	entries := []*pb.Entry{{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: w.turn}}}}
	for _, input := range inputs {
		entries = append(entries, &pb.Entry{Kind: &pb.Entry_Input{Input: input}})
	}
	if err := w.append(ctx, entries...); err != nil {
		return err
	}
	if w.turn != takenUp {
		taken := &pb.ReportRequest_TurnTaken{Number: w.turn}
		if err := w.report(ctx, &pb.ReportRequest{Event: &pb.ReportRequest_TurnTaken_{TurnTaken: taken}}); err != nil {
			return err
		}
	}
	ending, err := w.agent(ctx, turn)
	if err != nil {
		return err
	}
	ending.Number = w.turn
	if err := w.append(ctx, &pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}}); err != nil {
		return err
	}
	return w.report(ctx, &pb.ReportRequest{Event: &pb.ReportRequest_TurnEnded{TurnEnded: ending}, LeaveIfIdle: w.leavesAtOnce})
}

func (w *worker) append(ctx context.Context, entries ...*pb.Entry) error {
	segment := &pb.Segment{Entries: entries}
	encoded, err := proto.Marshal(segment)
	if err != nil {
		return err
	}
	w.count(segment)
	return w.gateway.Append(ctx, w.progress.GetSegments(), encoded)
}

func (w *worker) count(segment *pb.Segment) {
	w.progress.Segments++
	for _, entry := range segment.GetEntries() {
		w.progress.InputsThrough = max(w.progress.GetInputsThrough(), entry.GetInput().GetNumber())
	}
}

func (w *worker) report(ctx context.Context, request *pb.ReportRequest) error {
	response, err := w.gateway.Report(ctx, request, func() *pb.Progress { return &w.progress })
	w.learn(response.GetState())
	return err
}

func (w *worker) learn(state *pb.RunState) {
	if state.GetVersion() > w.state.GetVersion() {
		w.state = state
	}
}
