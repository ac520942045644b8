package builtin

import (
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/sandbox"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

var wireAPIs = map[ms.API]pb.ModelConfig_Api{
	ms.Gemini:          pb.ModelConfig_API_GOOGLE_GEMINI,
	ms.Anthropic:       pb.ModelConfig_API_ANTHROPIC_MESSAGES,
	ms.Responses:       pb.ModelConfig_API_OPENAI_RESPONSES,
	ms.ChatCompletions: pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS,
}

var errLost = errors.New("the worker is lost")

// failer is what testing and rapid have in common.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// run plays the worker for one conversation.
type run struct {
	t           failer
	options     Options
	model       *ms.Model
	agent       agent.Agent
	stopSandbox func()

	entries []*pb.Entry
	summary transcript.Summary
	// arriving joins the next model call.
	arriving []*pb.Input
	// calls names what the agent has asked of the worker, in order.
	calls, activities []string
	// onFlush, if set, can lose the worker.
	onFlush func() error
}

func forEachAPI(t *testing.T, test func(*testing.T, ms.API)) {
	for _, api := range ms.APIs {
		t.Run(string(api), func(t *testing.T) { test(t, api) })
	}
}

// newRun fails the test if the server refuses any request as malformed.
func newRun(t *testing.T, api ms.API, script ms.Script) *run {
	server := ms.Start(t)
	r := runOn(t, server, api, t.TempDir(), script)
	t.Cleanup(func() {
		r.loseWorker()
		if refused := server.Refused(); len(refused) > 0 {
			t.Errorf("the server refused: %q", refused)
		}
	})
	return r
}

func runOn(t failer, server *ms.Server, api ms.API, dir string, script ms.Script) *run {
	return &run{t: t, model: server.Model("m", script), options: Options{
		Config: &pb.WorkerConfig{
			RunName: "job",
			Model:   &pb.ModelConfig{Api: wireAPIs[api], Name: "m", BaseUrl: server.BaseURL(api), ApiKeyVariable: "KEY"},
		},
		Dir:     dir,
		Secrets: secret.Variables{"KEY": ms.Key},
		Masker:  secret.NewMasker(ms.Key),
	}}
}

func prompt(text string) *pb.Input { return &pb.Input{Kind: pb.Input_KIND_PROMPT, Text: text} }
func user(text string) *pb.Input   { return &pb.Input{Kind: pb.Input_KIND_USER, Text: text} }

func decision(ending *pb.TurnEnded, approved bool, reason string) *pb.Input {
	return &pb.Input{Kind: pb.Input_KIND_APPROVAL, Text: reason, Approval: &pb.Approval{Id: ending.GetApprovalRequest().GetId(), Approved: approved}}
}

func (r *run) turn(inputs ...*pb.Input) *pb.TurnEnded {
	r.t.Helper()
	r.begin(inputs...)
	return r.resume()
}

func (r *run) begin(inputs ...*pb.Input) {
	r.add(&pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: r.summary.Turn + 1}}})
	r.closeCalls(len(inputs) > 0 && inputs[0].GetKind() == pb.Input_KIND_TIMEOUT)
	r.addInputs(inputs)
}

// resume works on the open turn. It returns nil if the worker is lost.
func (r *run) resume() *pb.TurnEnded {
	r.t.Helper()
	ending, err := r.work(context.Background())
	if errors.Is(err, errLost) {
		r.loseWorker()
	} else if err != nil {
		r.t.Fatalf("RunTurn: %v", err)
	}
	return ending
}

func (r *run) work(ctx context.Context) (ending *pb.TurnEnded, err error) {
	if r.agent == nil {
		r.options.Sandbox, r.stopSandbox = sandbox.InProcess(sandbox.Options{
			Dir: r.options.Dir, Env: []string{"PATH=" + os.Getenv("PATH"), "HOME=" + r.options.Dir}, Masker: secret.NewMasker(ms.Key),
		})
		if r.agent, err = New(ctx, r.options); err != nil {
			return nil, err
		}
	}
	r.closeCalls(false)
	if ending, err = r.agent.RunTurn(ctx, r); err == nil {
		r.add(&pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}})
	}
	return ending, err
}

func (r *run) loseWorker() {
	if r.agent != nil {
		_ = r.agent.Close()
		r.stopSandbox()
	}
	r.agent = nil
}

// cutAt loses the worker, and the entries from index n on.
func (r *run) cutAt(n int) {
	r.loseWorker()
	kept := r.entries[:n]
	r.entries, r.summary = nil, transcript.Summary{}
	r.add(kept...)
}

func (r *run) add(entries ...*pb.Entry) {
	for _, entry := range entries {
		r.entries = append(r.entries, entry)
		r.summary.Add(entry)
	}
}

func (r *run) addInputs(inputs []*pb.Input) {
	for _, input := range inputs {
		r.add(&pb.Entry{Kind: &pb.Entry_Input{Input: input}})
	}
}

func (r *run) closeCalls(timedOut bool) {
	for _, call := range r.summary.OpenCalls {
		r.add(transcript.Close(call, timedOut))
	}
}

func (r *run) Number() int32           { return r.summary.Turn }
func (r *run) Transcript() []*pb.Entry { return r.entries }
func (r *run) Inputs() []*pb.Input     { return r.summary.Inputs }
func (r *run) SetActivity(text string) { r.activities = append(r.activities, text) }

func (r *run) BeforeModelCall(context.Context) error {
	r.calls = append(r.calls, "BeforeModelCall")
	r.addInputs(r.arriving)
	r.arriving = nil
	return nil
}

func (r *run) Record(entries ...*pb.Entry) {
	for _, entry := range entries {
		r.calls = append(r.calls, strings.TrimPrefix(fmt.Sprintf("%T", entry.GetKind()), "*agentrunv1.Entry_"))
		r.add(r.options.Masker.Entry(entry))
	}
}

func (r *run) Flush(context.Context) error {
	r.calls = append(r.calls, "Flush")
	if r.onFlush != nil {
		return r.onFlush()
	}
	return nil
}

func (r *run) RecordWithFiles(_ context.Context, entries ...*pb.Entry) error {
	r.Record(entries...)
	r.calls = append(r.calls, "Files")
	return nil
}

func (r *run) Orchestrate(_ context.Context, use *pb.ToolUse) (agent.Outcome, error) {
	r.calls = append(r.calls, use.GetName())
	call := transcript.FunctionCall(use)
	outcome := agent.Outcome{Output: &pb.ToolOutput{Text: "ok"}}
	switch use.GetName() {
	case tools.WaitForEvents:
		call.Variant = &pb.ToolCall_WaitForEvents{WaitForEvents: &pb.WaitForEvents{}}
		outcome.Ending = &pb.TurnEnded{Outcome: &pb.TurnEnded_Yielded_{Yielded: &pb.TurnEnded_Yielded{Call: call}}}
	case tools.AskUser:
		outcome.Ending = &pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{}}}
	case tools.FinishTask:
		outcome.Ending = &pb.TurnEnded{Outcome: &pb.TurnEnded_Finished_{Finished: &pb.TurnEnded_Finished{}}}
	}
	r.add(transcript.Call(call))
	if !transcript.AwaitsInput(call) {
		r.add(transcript.Output(use.GetId(), outcome.Output))
	}
	return outcome, nil
}

func (r *run) lastRequest() *ms.Request {
	requests := r.model.Requests()
	return requests[len(requests)-1]
}

// wantResults checks the last request's results. A leading "!" asks for an error.
func (r *run) wantResults(want ...string) {
	r.t.Helper()
	got := r.lastRequest().Last().Results
	if !slices.EqualFunc(got, want, func(result ms.ToolResult, want string) bool {
		text, isError := strings.CutPrefix(want, "!")
		return result.IsError == isError && strings.Contains(result.Text, text)
	}) {
		r.t.Fatalf("results = %+v, want %q", got, want)
	}
}

func (r *run) file(name string) string {
	content, _ := os.ReadFile(r.options.Dir + "/" + name)
	return string(content)
}

func shell(command string) ms.Reply { return ms.Call("shell", ms.JSON(ms.Args{"command": command})) }

func wantContains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in %q", part, text)
		}
	}
}

func wantStopped(t *testing.T, ending *pb.TurnEnded, text string) {
	t.Helper()
	if ending.GetStopped().GetText() != text {
		t.Fatalf("ending = %v, want Stopped with %q", ending, text)
	}
}
