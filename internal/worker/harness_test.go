package worker_test

import (
	"context"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/command"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/podlog"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/sandboxtest"
)

const (
	runUID      = "uid-1"
	secretValue = "sk-made-up-0123456789"
	patience    = 30 * time.Second
)

// TestMain lets scripts call a tool as `tool NAME JSON`, through this binary.
func TestMain(m *testing.M) {
	if name, ok := os.LookupEnv("TEST_TOOL"); ok {
		if _, err := command.Call(os.Getenv(command.SocketVariable), name, json.RawMessage(os.Args[1])); err != nil {
			log.Fatal(err)
		}
		return
	}
	m.Run()
}

// run is one run, served by a gateway of its own.
type run struct {
	*gateway
	t      *testing.T
	server *httptest.Server
	// agent takes the turns unless the run has a command.
	agent agentFunc
}

type agentFunc func(ctx context.Context, turn agent.Turn, dir string) (*pb.TurnEnded, error)

func newRun(t *testing.T, turn agentFunc) *run {
	t.Helper()
	g := newGateway(&pb.WorkerConfig{RunName: "run", ParentName: "boss", Workspace: &pb.WorkspaceConfig{MaxBytes: 1 << 30}})
	mux := http.NewServeMux()
	mux.Handle(agentrunv1connect.NewWorkerServiceHandler(g, connect.WithReadMaxBytes(workerenv.MaxRPCBytes)))
	server := httptest.NewUnstartedServer(mux)
	server.EnableHTTP2 = true
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	t.Cleanup(server.Close)
	return &run{gateway: g, t: t, server: server, agent: turn}
}

// newScriptRun returns a run whose agent is a shell script, and which has a prompt.
func newScriptRun(t *testing.T, script string) *run {
	t.Helper()
	self, err := os.Executable()
	must(t, err)
	r := newRun(t, nil)
	r.config.Command = []string{"sh", "-ec", `tool() { TEST_TOOL=$1 "$0" "$2"; }; ` + script, self}
	return r.tell(pb.Input_KIND_PROMPT, "go")
}

func (r *run) tell(kind pb.Input_Kind, text string) *run {
	r.edit(func() { r.accept(&pb.Input{Kind: kind, Text: text}) })
	return r
}

func (r *run) until(what string, condition func() bool) {
	r.t.Helper()
	ctx, cancel := context.WithTimeout(r.t.Context(), patience)
	defer cancel()
	if r.await(ctx, condition) != nil {
		r.t.Fatalf("gave up waiting until %s; the transcript is %q", what, r.story())
	}
}

func (r *run) untilAtRest(mode pb.RunState_Mode, turn int32) {
	r.t.Helper()
	r.until(fmt.Sprint(mode, " after turn ", turn), func() bool { return r.state.Mode == mode && r.state.Turn == turn })
}

// pod is one execution.
type pod struct {
	t         *testing.T
	dir       string
	sandbox   *sandboxapi.Peer
	tokenFile string
	log       *process.Buffer
	terminate context.CancelFunc
	exited    chan struct{}
	err       error
}

func skipInitialTurn(o *worker.Options) { o.SkipInitialTurn = true }

func idleFor(d time.Duration) func(*worker.Options) {
	return func(o *worker.Options) { o.IdleOnComplete = d }
}

// start starts the run's next execution, on empty files.
func (r *run) start(changes ...func(*worker.Options)) *pod {
	t := r.t
	t.Helper()
	ctx, terminate := context.WithCancel(context.Background())
	p := &pod{
		t: t, dir: t.TempDir(), tokenFile: filepath.Join(t.TempDir(), "token"),
		log: process.NewBuffer(1<<20, 0), terminate: terminate, exited: make(chan struct{}),
	}
	r.edit(func() {
		r.config.Execution++
		r.token = fmt.Sprint("token-", r.config.Execution)
		r.setMode(pb.RunState_MODE_SETUP)
		must(t, os.WriteFile(p.tokenFile, []byte(r.token), 0o600))
	})

	masker := secret.NewMasker(secretValue)
	podLog := podlog.New(p.log, masker)
	gateway, err := client.New(client.Options{
		URL:       r.server.URL,
		CA:        string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: r.server.Certificate().Raw})),
		TokenFile: p.tokenFile, RunName: "run", RunUID: runUID, Log: podLog,
	})
	must(t, err)
	// A socket's path must be short.
	state, err := os.MkdirTemp("", "worker")
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(state) })
	p.sandbox = sandboxtest.Start(t, p.dir, secretValue)
	options := worker.Options{
		Connect: func(context.Context) (worker.Sandboxes, error) { return worker.Sandboxes{Agent: p.sandbox}, nil },
		Gateway: gateway, Dir: p.dir, StateDir: state, IdleOnComplete: time.Hour, Grace: patience, Masker: masker, Log: podLog,
		NewAgent: func(_ context.Context, site worker.Site) (agent.Agent, error) {
			if len(site.Config.Command) == 0 {
				return funcAgent{r.agent, p.dir}, nil
			}
			return command.New(command.Options{
				Config: site.Config, Sandbox: p.sandbox, SharedDir: state, Output: podLog.Output,
			}), nil
		},
	}
	for _, change := range changes {
		change(&options)
	}
	go func() {
		defer close(p.exited)
		p.err = worker.Run(ctx, options)
	}()
	t.Cleanup(func() {
		r.edit(func() { r.token = "revoked" })
		terminate()
		<-p.exited
		if t.Failed() {
			t.Logf("the pod's log:\n%s", p.log)
		}
	})
	return p
}

func (p *pod) wait() error {
	p.t.Helper()
	select {
	case <-p.exited:
	case <-time.After(patience):
		p.t.Fatal("the worker did not exit")
	}
	return p.err
}

func (p *pod) exitsCleanly() {
	p.t.Helper()
	must(p.t, p.wait())
}

func (p *pod) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(p.dir, name))
	return string(content)
}

type funcAgent struct {
	turn agentFunc
	dir  string
}

func (a funcAgent) RunTurn(ctx context.Context, turn agent.Turn) (*pb.TurnEnded, error) {
	return a.turn(ctx, turn, a.dir)
}

func (funcAgent) Close() error { return nil }

func stopped(text string) *pb.TurnEnded {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{Text: text}}}
}

func stopAtOnce(context.Context, agent.Turn, string) (*pb.TurnEnded, error) {
	return stopped("ok"), nil
}

// callFirst returns an agent that makes one call in its first turn, and else stops.
func callFirst(tool, arguments string) agentFunc {
	return func(ctx context.Context, turn agent.Turn, _ string) (*pb.TurnEnded, error) {
		if turn.Number() > 1 {
			return stopped("ok"), nil
		}
		outcome, err := turn.Orchestrate(ctx, &pb.ToolUse{Id: "call-1", Name: tool, Arguments: arguments})
		if err != nil || outcome.Ending != nil {
			return outcome.Ending, err
		}
		return stopped(outcome.Output.Text), nil
	}
}

func (g *gateway) entries() []*pb.Entry {
	var entries []*pb.Entry
	for _, segment := range g.decodedSegments() {
		entries = append(entries, segment.Entries...)
	}
	return entries
}

// story tells the stored transcript in a word or two per entry, without output.
func (r *run) story() (story string) {
	r.edit(func() { story = storyOf(r.entries()) })
	return story
}

func storyOf(entries []*pb.Entry) string {
	var words []string
	for _, entry := range entries {
		switch kind := entry.Kind.(type) {
		case *pb.Entry_ExecutionStarted:
			words = append(words, fmt.Sprint("execution", kind.ExecutionStarted.Number))
		case *pb.Entry_SetupStep:
			words = append(words, "step")
		case *pb.Entry_SetupPhaseEnded:
			words = append(words, "ready")
		case *pb.Entry_TurnStarted:
			words = append(words, fmt.Sprint("turn", kind.TurnStarted.Number))
		case *pb.Entry_Input:
			words = append(words, fmt.Sprintf("<%.10s>", kind.Input.Text))
		case *pb.Entry_ToolCall:
			words = append(words, kind.ToolCall.Use.Name)
		case *pb.Entry_ToolResult:
			result := kind.ToolResult.ProtoReflect()
			variant := string(result.WhichOneof(result.Descriptor().Oneofs().Get(0)).Name())
			if kind.ToolResult.GetOutput().GetIsError() {
				variant = "error"
			}
			words = append(words, "="+variant)
		case *pb.Entry_TurnEnded:
			words = append(words, "end")
		case *pb.Entry_Checkpoint:
			words = append(words, "checkpoint")
		}
	}
	return strings.Join(words, " ")
}

// events names the reports that the run has had.
func (r *run) events() string {
	var names []string
	r.edit(func() {
		for _, report := range r.reports {
			name := "progress"
			message := report.ProtoReflect()
			if field := message.WhichOneof(message.Descriptor().Oneofs().Get(0)); field != nil {
				name = string(field.Name())
			}
			names = append(names, name)
		}
	})
	return strings.Join(names, " ")
}

func (r *run) lastReport() (report *pb.ReportRequest) {
	r.edit(func() { report = r.reports[len(r.reports)-1] })
	return report
}

func (r *run) lastEnding() (ending *pb.TurnEnded) {
	r.t.Helper()
	r.until("a turn has ended", func() bool { return len(r.endings) > 0 && !r.turnOpen })
	r.edit(func() { ending = r.endings[len(r.endings)-1] })
	return ending
}

// refuse makes the gateway refuse every call of one kind.
func (r *run) refuse(call string, code connect.Code, message string) {
	r.before = func(name string) error {
		if name == call {
			return refusal(code, message)
		}
		return nil
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T comparable](t *testing.T, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got: %v\nwant: %v", what, got, want)
	}
}

func contains(t *testing.T, what, got string, parts ...string) {
	t.Helper()
	if slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(got, part) }) {
		t.Errorf("%s is %q, and should hold %q", what, got, parts)
	}
}
