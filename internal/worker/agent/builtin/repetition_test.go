package builtin

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

func TestAModelThatRepeatsAFailingCallIsToldAndThenStopped(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		r := newRun(t, api, func(request *ms.Request) ms.Reply {
			if strings.HasSuffix(request.Last().Text(), "\nstop") {
				return done
			}
			return ms.Call("read_file", `{"path":"missing"}`)
		})
		failure := r.turn(prompt("go")).GetFailure()
		wantContains(t, failure.GetReason()+failure.GetMessage(), "NoProgress", `read_file {"path":"missing"}`)
		requests := r.model.Requests()
		if len(requests) != 1+maxFailedRepeats || strings.Count(string(r.lastRequest().Body), "You are repeating") != 1 {
			t.Errorf("%d requests, and the notices %q", len(requests), r.notices())
		}
		wantContains(t, requests[1+warnRepeats].Last().Text(), "You are repeating")
		wantStopped(t, r.turn(user("stop")), "done")
	})
}

func TestWhatCountsAsARepeat(t *testing.T) {
	type call struct {
		command, output string
		fails           bool
		takes           time.Duration
		then            *pb.Entry
	}
	checkpoint := &pb.Entry{Kind: &pb.Entry_Checkpoint{Checkpoint: &pb.Checkpoint{}}}
	tests := []struct {
		name string
		nth  func(n int) call
		want int
	}{
		{"the same call and result", func(int) call { return call{command: "ls"} }, 9},
		{"a circle of three calls", func(n int) call { return call{command: fmt.Sprint("cat ", n%3)} }, 7},
		{"a failure that differs in its timings", func(n int) call { return call{output: fmt.Sprintf("FAIL in %dms", n), fails: true} }, 9},
		{"a failure that writes a log", func(int) call { return call{fails: true, then: checkpoint} }, 9},
		{"not a result that changes", func(n int) call { return call{output: fmt.Sprint(n)} }, 0},
		{"not a call that changes files", func(int) call { return call{then: checkpoint} }, 0},
		{"not a failing test between edits", func(n int) call { return call{command: fmt.Sprint(n % 2 * n), fails: n%2 == 0} }, 0},
		{"not a poll that sleeps", func(int) call { return call{command: "sleep 2; check", fails: true, takes: 2 * time.Second} }, 0},
		{"not a poll that blocks", func(int) call { return call{command: "check --watch", fails: true, takes: time.Minute} }, 0},
		{"not what follows a wake", func(int) call {
			return call{then: &pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{}}}}
		}, 0},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			var entries []*pb.Entry
			var live, restarted repetition
			for n := range 10 {
				c := tt.nth(n)
				use := model.UseBlock(&pb.ToolUse{Name: "shell", Arguments: ms.JSON(ms.Args{"command": c.command})})
				result := transcript.Output("", &pb.ToolOutput{Text: c.output, IsError: c.fails})
				result.Time = timestamppb.New(time.Unix(0, 0).Add(c.takes))
				entries = append(entries, &pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Blocks: []*pb.ModelResponse_Block{use}}}}, result, c.then)
				live.update(entries)
			}
			if restarted.update(entries); live.repeats != tt.want || restarted.repeats != tt.want {
				t.Errorf("%d repeats, and %d in a new execution; want %d", live.repeats, restarted.repeats, tt.want)
			}
		})
	}
}
