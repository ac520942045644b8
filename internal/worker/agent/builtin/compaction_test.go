package builtin

import (
	"slices"
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// smallModel refuses requests over limit bytes, and prints much for steps answers.
func smallModel(limit, steps int) (script ms.Script, overflows *int) {
	overflows = new(int)
	return func(request *ms.Request) ms.Reply {
		switch {
		case len(request.Body) > limit:
			*overflows++
			return ms.ContextOverflow(request.API)
		case len(request.Tools) == 0:
			return ms.Say("the story so far")
		case steps == 0:
			return done
		}
		steps--
		return shell("printf %04000d 1").Think("hm")
	}, overflows
}

func TestCompaction(t *testing.T) {
	const limit = 48_000
	tests := []struct {
		name         string
		window       int32
		wantOverflow bool
	}{
		{"comes before a known window fills", limit / 4, false},
		{"follows the provider's refusal otherwise", 0, true},
	}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		for _, tt := range tests {
			t.Run(tt.name, func(t *testing.T) {
				script, overflows := smallModel(limit, 16)
				r := newRun(t, api, script)
				r.options.Config.Model.ContextWindowTokens = tt.window
				wantStopped(t, r.turn(prompt("the task")), "done")
				last := r.lastRequest()
				if (*overflows > 0) != tt.wantOverflow || last.Prompt() != "the task" {
					t.Errorf("%d overflows, and the prompt is %q", *overflows, last.Prompt())
				}
				wantContains(t, last.Messages[0].Text(), `kind="summary"`, "the story so far")
				if calls, want := r.summary.Usage.GetModelCalls(), len(r.model.Requests())-*overflows; calls != int64(want) {
					t.Errorf("%d model calls are counted, of %d", calls, want)
				}

				r.loseWorker()
				wantStopped(t, r.turn(user("and now?")), "done")
				if next := r.lastRequest(); tt.window == 0 && next.Step() != last.Step()+1 {
					t.Errorf("a new execution sends %d answers after %d", next.Step(), last.Step())
				}
			})
		}
	})
}

func TestCompactionKeepsUnreadInputWordForWord(t *testing.T) {
	script, _ := smallModel(30_000, 3)
	r := newRun(t, ms.Anthropic, script)
	r.turn(prompt("the task"))
	long := strings.Repeat("word ", 2500)
	wantStopped(t, r.turn(user(long)), "done")
	if last := r.lastRequest(); last.Step() != 0 || !slices.Contains(last.Last().Texts, long) {
		t.Errorf("the last request holds %d answers, or not the input", last.Step())
	}
}

func TestInputsThatCannotFitAreSummarisedAndDoNotWedgeTheRun(t *testing.T) {
	script, _ := smallModel(30_000, 0)
	r := newRun(t, ms.ChatCompletions, script)
	r.turn(prompt("the task"))
	result := &pb.Input{Kind: pb.Input_KIND_LIFECYCLE, From: "job-a", Text: strings.Repeat("word ", 3000)}
	wantStopped(t, r.turn(slices.Repeat([]*pb.Input{result}, 10)...), "done")
}

func TestAServerThatCutsRequestsInSilenceIsNamedOnce(t *testing.T) {
	r := newRun(t, ms.ChatCompletions, func(*ms.Request) ms.Reply { return ms.Reply{Text: "done", Usage: &ms.Usage{Input: 4096}} })
	r.turn(prompt(strings.Repeat("word ", 4000)))
	if notices := r.notices(); notices != "" {
		t.Fatalf("a request that fits gave %q", notices)
	}
	r.turn(user(strings.Repeat("word ", 4000)))
	r.turn(user("again"))
	if notices := r.notices(); strings.Count(notices, "counted only 4096 tokens") != 1 {
		t.Errorf("the notices are %q", notices)
	}
}
