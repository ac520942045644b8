package builtin

import (
	"encoding/base64"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// demanding refuses with 400 each request of which complaint has something to say.
func demanding(complaint func(*ms.Request) string, script ms.Script) (strict ms.Script, refusals *int) {
	refusals = new(int)
	return func(request *ms.Request) ms.Reply {
		if text := complaint(request); text != "" {
			*refusals++
			return ms.Fail(400, text)
		}
		return script(request)
	}, refusals
}

func (r *run) compactions() int {
	return len(slices.DeleteFunc(slices.Clone(r.entries), func(entry *pb.Entry) bool { return entry.GetCompaction() == nil }))
}

// addStep adds a call with its result, as another model might have left it.
func (r *run) addStep(id string, output *pb.ToolOutput) {
	r.add(transcript.Call(transcript.FunctionCall(&pb.ToolUse{Id: id, Name: "read_file"})), transcript.Output(id, output))
}

func mistral(request *ms.Request) string {
	if strings.Contains(gjson.GetBytes(request.Body, "messages.#.role").Raw, `"tool","user"`) {
		return "Unexpected role 'user' after role 'tool'"
	}
	for _, id := range gjson.GetBytes(request.Body, "messages.#.tool_call_id").Array() {
		if !regexp.MustCompile(`^[a-zA-Z0-9]{9}$`).MatchString(id.Str) {
			return "Tool call id was " + id.Str + " but must be a-z, A-Z, 0-9, with a length of 9."
		}
	}
	return ""
}

func TestARunWakesOnMistralAndIsRefusedOnlyOnceForEachOfItsRules(t *testing.T) {
	wait := func(id string) ms.Reply { return ms.Reply{Calls: []ms.ToolCall{{ID: id, Name: "wait_for_events"}}} }
	script, refusals := demanding(mistral, playing([]ms.Reply{wait("aaaaaaaa1"), wait("aaaaaaaa2")}))
	r := newRun(t, ms.ChatCompletions, script)
	r.begin(prompt("go"))
	r.addStep("toolu_of_another_model", &pb.ToolOutput{Text: "x"})
	r.resume()
	r.turn(user("one"))
	wantStopped(t, r.turn(user("two")), "done")
	if last := r.lastRequest().Last(); *refusals != 2 || r.compactions() > 0 || !slices.Equal(last.Texts, []string{"two"}) {
		t.Errorf("%d refusals and %d compactions, and the model last read %+v", *refusals, r.compactions(), last)
	}
}

func TestAServersOwnIDsGoBackToItAlone(t *testing.T) {
	for _, id := range []string{"functions.shell:0", "call_1__thought__" + strings.Repeat("Ab+/", 99) + "="} {
		server := ms.Start(t)
		call := ms.Reply{Calls: []ms.ToolCall{{ID: id, Name: "shell", Arguments: `{"command":"true"}`}}}
		r := runOn(t, server, ms.ChatCompletions, t.TempDir(), playing([]ms.Reply{call}))
		r.turn(prompt("go"))
		r.loseWorker()
		wantStopped(t, r.turn(user("again")), "done")
		if got := r.lastRequest().Messages[1].Calls[0].ID; got != id {
			t.Errorf("%q went back as %q", id, got)
		}
		r.loseWorker()
		r.options.Config.Model.Api, r.options.Config.Model.BaseUrl = wireAPIs[ms.Anthropic], server.BaseURL(ms.Anthropic)
		wantStopped(t, r.turn(user("elsewhere")), "done")
		if r.loseWorker(); len(server.Refused()) > 0 {
			t.Errorf("the server refused: %q", server.Refused())
		}
	}
}

func deepSeek(request *ms.Request) string {
	if slices.ContainsFunc(request.Messages, func(message ms.Message) bool { return len(message.Calls) > len(message.Thinking) }) {
		return "The `reasoning_content` in the thinking mode must be passed back to the API."
	}
	return ""
}

func TestDeepSeekGetsReasoningWithEveryCall(t *testing.T) {
	t.Run("its own after a compaction", func(t *testing.T) {
		small, _ := smallModel(48_000, 16)
		script, refusals := demanding(deepSeek, small)
		r := newRun(t, ms.ChatCompletions, script)
		if wantStopped(t, r.turn(prompt("go")), "done"); *refusals > 0 || r.compactions() == 0 {
			t.Errorf("%d refusals in %d compactions", *refusals, r.compactions())
		}
	})
	t.Run("a blank for another model's call", func(t *testing.T) {
		script, _ := demanding(deepSeek, playing(nil))
		r := newRun(t, ms.ChatCompletions, script)
		r.begin(prompt("go"))
		r.addStep("a", &pb.ToolOutput{Text: "x"})
		if wantStopped(t, r.resume(), "done"); r.compactions() > 0 {
			t.Error("the conversation was compacted")
		}
	})
}

func TestALongRequestIsCompactedWhateverItsRefusalSays(t *testing.T) {
	tooLong := func(request *ms.Request) string { return map[bool]string{true: "Zu lang"}[len(request.Body) > 48_000] }
	forEachAPI(t, func(t *testing.T, api ms.API) {
		unlimited, _ := smallModel(1<<30, 16)
		script, refusals := demanding(tooLong, unlimited)
		r := newRun(t, api, script)
		wantStopped(t, r.turn(prompt("the task")), "done")
		wantContains(t, r.lastRequest().Messages[0].Text(), "the task", "the story so far")
		wantContains(t, r.notices(), "Zu lang")
		if calls, want := r.summary.Usage.GetModelCalls(), len(r.model.Requests())-*refusals; calls != int64(want) {
			t.Errorf("%d model calls are counted, of %d", calls, want)
		}
		result := &pb.Input{Kind: pb.Input_KIND_LIFECYCLE, From: "job-a", Text: strings.Repeat("word ", 3000)}
		wantStopped(t, r.turn(slices.Repeat([]*pb.Input{result}, 10)...), "done")
	})
}

func TestNoContentBlocksARunForGood(t *testing.T) {
	filter := func(request *ms.Request) string {
		return map[bool]string{true: "Filtered"}[strings.Contains(string(request.Body), "FORBIDDEN")]
	}
	wantRefused := func(t *testing.T, ending *pb.TurnEnded) {
		t.Helper()
		wantContains(t, ending.GetFailure().GetReason()+ending.GetFailure().GetMessage(), "ModelRequestRefused", "Filtered")
	}
	start := func(t *testing.T, api ms.API, replies ...ms.Reply) *run {
		script, _ := demanding(filter, playing(replies))
		return newRun(t, api, script)
	}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		t.Run("a tool's result is left out, and the turn goes on with its prompt", func(t *testing.T) {
			r := start(t, api, shell("echo forbidden | tr a-z A-Z"))
			wantStopped(t, r.turn(prompt("the task")), "done")
			wantContains(t, r.lastRequest().Prompt(), "the task")
		})
		t.Run("a message fails its own turn, and not the next", func(t *testing.T) {
			r := start(t, api)
			r.turn(prompt("the task"))
			if wantRefused(t, r.turn(user("FORBIDDEN"))); r.compactions() > 0 {
				t.Error("the past was given up for nothing")
			}
			wantStopped(t, r.turn(user("the next")), "done")
			wantContains(t, r.lastRequest().Last().Text(), "the task", "the next")
		})
		t.Run("so does the prompt", func(t *testing.T) {
			r := start(t, api)
			wantRefused(t, r.turn(prompt("FORBIDDEN")))
			wantStopped(t, r.turn(user("the next")), "done")
			wantContains(t, r.lastRequest().Last().Text(), "the next")
		})
		t.Run("settings that are refused cost no part of the conversation", func(t *testing.T) {
			r := start(t, api)
			r.turn(prompt("the task"))
			r.loseWorker()
			r.options.Config.Instructions = "FORBIDDEN"
			if wantRefused(t, r.turn(user("more"))); r.compactions() > 0 {
				t.Error("the conversation was compacted")
			}
		})
	})
}

func TestAnAnswerThatBreaksOffIsCounted(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		r := newRun(t, api, ms.Sequence(ms.Reply{Text: "half", Fault: ms.Disconnect}, ms.Fail(503, "busy"), done))
		if wantStopped(t, r.turn(prompt("go")), "done"); r.summary.Usage.GetModelCalls() != 2 {
			t.Errorf("usage = %v", r.summary.Usage)
		}
	})
}

func TestAModelSeesImagesOrIsToldThatItCannot(t *testing.T) {
	picture := func(data string) *pb.ToolOutput {
		return &pb.ToolOutput{Text: "[an image]", Images: []*pb.Image{{MediaType: "image/png", Data: []byte(data)}}}
	}
	good, bad := base64.StdEncoding.EncodeToString([]byte("good")), base64.StdEncoding.EncodeToString([]byte("bad"))
	forEachAPI(t, func(t *testing.T, api ms.API) {
		script, refusals := demanding(func(request *ms.Request) string {
			refused := slices.ContainsFunc(request.Messages, func(message ms.Message) bool { return slices.Contains(message.Images, bad) })
			return map[bool]string{true: "No"}[refused]
		}, playing(nil))
		r := newRun(t, api, script)
		r.begin(prompt("go"))
		r.addStep("a", picture("bad"))
		wantStopped(t, r.resume(), "done")
		r.wantResults("not shown the image")

		r.begin(user("another"))
		r.addStep("b", picture("good"))
		wantStopped(t, r.resume(), "done")
		if got := r.lastRequest().Last().Images; !slices.Equal(got, []string{good}) || *refusals > 2 || r.compactions() > 0 {
			t.Errorf("the model saw %q, after %d refusals and %d compactions", got, *refusals, r.compactions())
		}
	})
}
