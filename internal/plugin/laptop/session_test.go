//go:build unix

package laptop

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

type tested struct {
	*Session
	t     *testing.T
	model *ms.Model
}

func start(t *testing.T, replies ...ms.Reply) tested {
	server := ms.Start(t)
	s := New(Options{
		Dir: t.TempDir(), APIKey: ms.Key, Record: func([]*pb.Entry) error { return nil },
		Model: &pb.ModelConfig{Api: pb.ModelConfig_API_ANTHROPIC_MESSAGES, Name: "m", BaseUrl: server.BaseURL(ms.Anthropic)},
	})
	t.Cleanup(func() { s.Pause() })
	return tested{s, t, server.Model("m", ms.Sequence(replies...))}
}

func (s tested) await(holds func(View) bool) View {
	s.t.Helper()
	for {
		view, changed := s.View()
		if holds(view) {
			return view
		}
		select {
		case <-changed:
		case <-time.After(time.Minute):
			s.t.Fatalf("stuck at %v", view)
		}
	}
}

func (s tested) rest() View { return s.await(func(view View) bool { return !view.Working }) }

func (s tested) wantLastRead(text string) {
	s.t.Helper()
	s.rest()
	requests := s.model.Requests()
	if got := requests[len(requests)-1].Last().Text(); !strings.Contains(got, text) {
		s.t.Errorf("the model read %q, want %q", got, text)
	}
}

func TestACommandRunsOnlyOnceApprovedAndNeverSeesTheKey(t *testing.T) {
	t.Setenv("ANTHROPIC_API_KEY", ms.Key)
	s := start(t, ms.Call("shell", `{"command":"touch denied"}`), ms.Call("shell", `{"command":"echo key=$ANTHROPIC_API_KEY."}`), ms.Say("Done."))
	s.Say("Go.")
	s.Decide(s.rest().Approval.GetId(), false, "Not that.")
	s.wantLastRead("Their reason: Not that.")
	s.Decide(s.rest().Approval.GetId(), true, "")
	s.wantLastRead("key=.")
	if files, err := os.ReadDir(s.options.Dir); len(files) > 0 || err != nil {
		t.Errorf("the folder holds %v (%v)", files, err)
	}
}

func TestWhatNeedsAClusterIsRefusedAndTheTurnGoesOn(t *testing.T) {
	for name, arguments := range map[string]string{"wait_for_events": `{}`, "run_agents": `{"agents":[{"name":"a","prompt":"b"}]}`} {
		s := start(t, ms.Call(name, arguments), ms.Say("Then I will."))
		s.Say("Go.")
		s.wantLastRead("ask the user to /handoff")
	}
}

func TestAPausedTurnIsActiveAndAnInterruptedOneIsNot(t *testing.T) {
	sleep := ms.Call("shell", `{"command":"sleep 600"}`)
	s := start(t, sleep, sleep, ms.Say("Done."))
	runCommand := func() {
		s.Decide(s.rest().Approval.GetId(), true, "")
		s.await(func(view View) bool { return len(transcript.Summarise(view.Entries).OpenCalls) > 0 })
	}
	s.Say("Go.")
	runCommand()
	s.Say("Typed meanwhile.")
	if paused := transcript.Summarise(s.Pause()); !paused.Active() || len(paused.OpenCalls) != 1 || paused.InputsThrough != 3 {
		t.Errorf("the paused conversation is %+v", paused)
	}
	s.Resume()
	s.wantLastRead("Typed meanwhile.")
	runCommand()
	s.Interrupt()
	if stopped := transcript.Summarise(s.Pause()); stopped.Active() || len(stopped.OpenCalls) > 0 {
		t.Errorf("the interrupted conversation is %+v", stopped)
	}
	s.Say("Something else.")
	s.wantLastRead("Something else.")
	if told := ms.JSON(s.Pause()); strings.Contains(told, "pod.") {
		t.Errorf("an agent on a laptop was told of a pod: %s", told)
	}
}

func TestASessionThatCannotBeStoredSaysSo(t *testing.T) {
	s := start(t)
	s.run.options.Record = func([]*pb.Entry) error { return errors.New("the disk is full") }
	for range 2 {
		s.Say("Go.")
		if got := transcript.Summarise(s.rest().Entries).Ending.GetFailure().GetMessage(); !strings.Contains(got, "the disk is full") {
			t.Errorf("the failure is %q", got)
		}
	}
}
