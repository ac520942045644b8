package builtin

import (
	"flag"
	"os"
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestMain(m *testing.M) {
	// A fixed seed unless the command line gives another.
	_ = flag.Set("rapid.seed", "1")
	os.Exit(m.Run())
}

var anyReply = rapid.Custom(func(t *rapid.T) ms.Reply {
	if rapid.IntRange(0, 9).Draw(t, "overflow") == 9 {
		return ms.ContextOverflow(ms.Anthropic)
	}
	call := rapid.Custom(func(t *rapid.T) ms.ToolCall {
		return ms.ToolCall{
			ID:        rapid.SampledFrom([]string{"", "a", "b", "functions.x:0"}).Draw(t, "id"),
			Name:      rapid.SampledFrom([]string{"write_file", "read_file", "wait_for_events", "send_message", "ask_user", "finish_task", "no such"}).Draw(t, "name"),
			Arguments: rapid.SampledFrom([]string{`{}`, `{"path":"f","content":"x"}`, ``, `{"path":`, `null`}).Draw(t, "arguments"),
		}
	})
	return ms.Reply{
		Thinking:     rapid.SampledFrom([]string{"", "hm"}).Draw(t, "thinking"),
		Text:         rapid.SampledFrom([]string{"", "words", " \n"}).Draw(t, "text"),
		Calls:        rapid.SliceOfN(call, 0, 4).Draw(t, "calls"),
		KeepEmptyIDs: rapid.Bool().Draw(t, "keepEmptyIDs"),
		Stop:         rapid.SampledFrom([]ms.Stop{ms.Complete, ms.Complete, ms.Complete, ms.TokenLimit, ms.Refusal}).Draw(t, "stop"),
		Usage:        &ms.Usage{Input: rapid.SampledFrom([]int{100, 0, 100, 190_000}).Draw(t, "tokens")},
	}
})

var anyInput = rapid.Custom(func(t *rapid.T) *pb.Input {
	return &pb.Input{
		Kind: rapid.SampledFrom([]pb.Input_Kind{pb.Input_KIND_USER, pb.Input_KIND_MESSAGE, pb.Input_KIND_TIMEOUT, 99}).Draw(t, "kind"),
		Text: rapid.SampledFrom([]string{"text", "", " "}).Draw(t, "text"),
	}
})

func playing(replies []ms.Reply) ms.Script {
	var mu sync.Mutex
	return func(request *ms.Request) (reply ms.Reply) {
		mu.Lock()
		defer mu.Unlock()
		if len(request.Tools) == 0 || len(replies) == 0 {
			return done
		}
		reply, replies = replies[0], replies[1:]
		return reply
	}
}

func TestAnyTranscriptCutAnywhereGivesRequestsThatTheProviderAccepts(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		dir := t.TempDir()
		rapid.Check(t, func(t *rapid.T) {
			server, err := ms.Listen("127.0.0.1:0")
			if err != nil {
				t.Fatal(err)
			}
			defer server.Close()
			r := runOn(t, server, api, dir, playing(rapid.SliceOfN(anyReply, 3, 14).Draw(t, "replies")))
			r.options.Config.RequireApproval = rapid.SliceOfN(rapid.SampledFrom([]string{"write_*", "wait_*", "*"}), 0, 1).Draw(t, "approvals")
			r.turn(prompt("go"))
			for range 6 {
				moveOn(t, r, server)
			}
			if refused := server.Refused(); len(refused) > 0 {
				t.Fatalf("the server refused: %q", refused)
			}
			checkEachUseRunsAtMostOnce(t, r.entries)
		})
	})
}

// moveOn may lose entries or change the API, and then resumes or begins a turn.
func moveOn(t *rapid.T, r *run, server *ms.Server) {
	if rapid.Bool().Draw(t, "lose") {
		r.cutAt(len(r.entries) - rapid.IntRange(0, len(r.entries)-2).Draw(t, "lost entries"))
		if rapid.IntRange(0, 7).Draw(t, "hand off") == 7 {
			api := rapid.SampledFrom(ms.APIs).Draw(t, "api")
			r.options.Config.Model.Api, r.options.Config.Model.BaseUrl = wireAPIs[api], server.BaseURL(api)
		}
	}
	r.arriving = rapid.SliceOfN(anyInput, 0, 1).Draw(t, "arriving")
	switch ending := r.summary.Ending; {
	case ending == nil && rapid.Bool().Draw(t, "resume"):
		r.resume()
	case ending.GetApprovalRequest() != nil && rapid.IntRange(0, 3).Draw(t, "decide") < 3:
		verdict := decision(ending, rapid.Bool().Draw(t, "approved"), rapid.SampledFrom([]string{"", "why"}).Draw(t, "reason"))
		r.turn(append(rapid.SliceOfN(anyInput, 0, 1).Draw(t, "queued"), verdict)...)
	default:
		r.turn(rapid.SliceOfN(anyInput, 1, 2).Draw(t, "inputs")...)
	}
}

func checkEachUseRunsAtMostOnce(t *rapid.T, entries []*pb.Entry) {
	states := map[string]string{}
	move := func(id, to string, from ...string) {
		if !slices.Contains(from, states[id]) {
			t.Fatalf("the use %q went from %q to %q", id, states[id], to)
		}
		states[id] = to
	}
	for _, entry := range entries {
		for _, block := range entry.GetModelResponse().GetBlocks() {
			if use := block.GetToolUse(); use != nil {
				move(use.GetId(), "asked", "")
			}
		}
		if call := entry.GetToolCall(); call != nil {
			move(call.GetUse().GetId(), "begun", "asked")
		}
		if result := entry.GetToolResult(); result != nil {
			move(result.GetCallId(), "answered", "asked", "begun")
		}
	}
}
