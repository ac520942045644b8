package acp_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"slices"
	"strings"
	"sync"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/acp"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/blobs"
	ms "agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/sandboxtest"
)

const keyVariable = "AGENTRUN_SECRET_0"

// TestMain lets this binary stand in for the worker's, and for an agent.
func TestMain(m *testing.M) {
	switch {
	case len(os.Args) == 3 && os.Args[1] == acp.RelayCommand:
		if err := toolserver.Relay(os.Args[2], os.Stdin, os.Stdout); err != nil {
			log.Fatal(err)
		}
	case len(os.Args) > 1 && os.Args[1] == puppetCommand:
		runPuppet(os.Args[2:])
	default:
		m.Run()
	}
}

// run plays the worker's part for an agent.
type run struct {
	t       *testing.T
	options acp.Options
	agent   *acp.Agent

	mu      sync.Mutex
	entries []*pb.Entry
	// budget is what BeforeModelCall returns.
	budget error
}

func newRun(t *testing.T, config *pb.AcpConfig) *run {
	t.Helper()
	r := &run{t: t, options: acp.Options{
		Config: &pb.WorkerConfig{RunName: "run", Acp: config}, Dir: t.TempDir(), Blobs: &blobs.Memory{},
		Secrets: secret.Variables{keyVariable: ms.Key + "\r\n"}, Masker: secret.NewMasker(),
	}}
	t.Cleanup(func() {
		r.losePod()
		if t.Failed() {
			t.Logf("the transcript:\n%s", plaintext.Shorten(r.rendered(), 8<<10))
		}
	})
	return r
}

func (r *run) withModel(api ms.API, script ms.Script) *ms.Model {
	server := ms.Start(r.t)
	r.t.Cleanup(func() {
		for _, why := range server.Refused() {
			r.t.Errorf("the model server refused a request: %s", why)
		}
	})
	r.options.Config.Model = &pb.ModelConfig{Name: "scripted", BaseUrl: server.BaseURL(api), ApiKeyVariable: keyVariable, Api: map[ms.API]pb.ModelConfig_Api{
		ms.Anthropic: pb.ModelConfig_API_ANTHROPIC_MESSAGES, ms.Responses: pb.ModelConfig_API_OPENAI_RESPONSES,
		ms.ChatCompletions: pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS, ms.Gemini: pb.ModelConfig_API_GOOGLE_GEMINI,
	}[api]}
	return server.Model("scripted", script)
}

// losePod leaves only the transcript, the blobs and the workspace.
func (r *run) losePod() {
	if r.agent != nil {
		must(r.t, r.agent.Close())
		r.agent = nil
	}
}

func (r *run) save() {
	r.t.Helper()
	session, err := r.agent.Save(r.t.Context())
	must(r.t, err)
	if session != nil {
		r.Record(&pb.Entry{Kind: &pb.Entry_SessionCheckpoint{SessionCheckpoint: session}})
	}
}

func (r *run) turn(inputs ...*pb.Input) *pb.TurnEnded {
	r.t.Helper()
	ending, err := r.tryTurn(r.t.Context(), inputs...)
	must(r.t, err)
	return ending
}

func (r *run) tryTurn(ctx context.Context, inputs ...*pb.Input) (*pb.TurnEnded, error) {
	if r.agent == nil {
		// A socket's path must be short.
		state, err := os.MkdirTemp("", "acp")
		must(r.t, err)
		r.t.Cleanup(func() { _ = os.RemoveAll(state) })
		r.options.SharedDir, r.options.Sandbox = state, sandboxtest.Start(r.t, r.options.Dir, ms.Key)
		worker.ServeBlobs(r.options.Sandbox, r.options.Blobs, state)
		r.agent, err = acp.New(r.options)
		must(r.t, err)
	}
	summary := transcript.Summarise(r.Transcript())
	if !summary.MidTurn() {
		r.Record(&pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: summary.Turn + 1}}})
	}
	for _, call := range summary.OpenCalls {
		r.Record(transcript.Close(call, false))
	}
	for _, input := range inputs {
		r.Record(&pb.Entry{Kind: &pb.Entry_Input{Input: input}})
	}
	ending, err := r.agent.RunTurn(ctx, r)
	if err == nil {
		ending.Number = r.Number()
		r.Record(&pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}})
	}
	return ending, err
}

func (r *run) Number() int32                         { return transcript.Summarise(r.Transcript()).Turn }
func (r *run) Inputs() []*pb.Input                   { return transcript.Summarise(r.Transcript()).Inputs }
func (r *run) BeforeModelCall(context.Context) error { return r.budget }
func (*run) Flush(context.Context) error             { return nil }
func (*run) SetActivity(string)                      {}

func (r *run) Transcript() []*pb.Entry {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clip(r.entries)
}

func (r *run) Record(entries ...*pb.Entry) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.entries = append(r.entries, entries...)
}

func (r *run) RecordWithFiles(_ context.Context, entries ...*pb.Entry) error {
	r.Record(entries...)
	return nil
}

func (r *run) Orchestrate(_ context.Context, use *pb.ToolUse) (agent.Outcome, error) {
	call, outcome := transcript.FunctionCall(use), agent.Outcome{Output: &pb.ToolOutput{Text: "ran " + use.GetName()}}
	if use.GetName() == tools.WaitForEvents {
		call.Variant = &pb.ToolCall_WaitForEvents{WaitForEvents: &pb.WaitForEvents{}}
		outcome.Ending = &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: call}}}
		r.Record(transcript.Call(call))
	} else {
		r.Record(transcript.Call(call), transcript.Output(use.GetId(), outcome.Output))
	}
	return outcome, nil
}

// rendered is the transcript as `logs` shows it.
func (r *run) rendered() string {
	var text strings.Builder
	for _, entry := range r.Transcript() {
		if line := transcript.Render(entry); line != "" {
			fmt.Fprintln(&text, line)
		}
	}
	return text.String()
}

func user(text string) *pb.Input { return &pb.Input{Kind: pb.Input_KIND_USER, Text: text} }

func decision(ending *pb.TurnEnded, approved bool, reason string) *pb.Input {
	return &pb.Input{Kind: pb.Input_KIND_APPROVAL, Text: reason, Approval: &pb.Approval{Id: ending.GetApprovalRequest().GetId(), Approved: approved}}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func contains(t *testing.T, got string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(got, part) {
			t.Errorf("%q is missing from %q", part, plaintext.Shorten(got, 4<<10))
		}
	}
}

func occurs(t *testing.T, got, part string, times int) {
	t.Helper()
	if n := strings.Count(got, part); n != times {
		t.Errorf("%q occurs %d times, and not %d, in %q", part, n, times, plaintext.Shorten(got, 4<<10))
	}
}

func (r *run) home() string {
	description, err := sandboxapi.Describe.Call(r.t.Context(), r.options.Sandbox, sandboxapi.None{})
	must(r.t, err)
	return description.Home
}
