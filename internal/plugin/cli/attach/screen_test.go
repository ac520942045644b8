package attach

import (
	"fmt"
	"strings"
	"testing"
	"time"

	tea "charm.land/bubbletea/v2"
	"github.com/charmbracelet/x/ansi"
	"google.golang.org/protobuf/types/known/timestamppb"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func working(width, height, children int) *screen {
	s := newScreen(nil, &v1.AgentRun{Status: v1.AgentRunStatus{Phase: v1.PhaseInProgress}}, output.Terminal{})
	var family []*v1.AgentRun
	for i := range children {
		family = append(family, &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: fmt.Sprint("child-", i), CreationTimestamp: metav1.Unix(int64(i), 0)}})
	}
	s.setFamily(family)
	s.Update(tea.WindowSizeMsg{Width: width, Height: height})
	return s
}

func (s *screen) hear(text string, at time.Time) {
	s.pane.add(&pb.ViewTranscriptResponse{AfterSegment: 1, Entries: []*pb.Entry{
		{Time: timestamppb.New(at), Kind: &pb.Entry_AgentOutput{AgentOutput: &pb.AgentOutput{Text: text}}},
	}})
}

func FuzzTheScreenFitsItsWindowAndHoldsNoAgentsControls(f *testing.F) {
	for _, size := range [][2]uint8{{80, 24}, {1, 1}, {0, 0}, {20, 5}} {
		f.Add(size[0], size[1], "\x1b]0;x\a\t忱伐👩‍🔬"+strings.Repeat("long", 60))
	}
	f.Fuzz(func(t *testing.T, width, height uint8, text string) {
		s := working(int(width), int(height), 30)
		s.run.Status.Activity, s.notice = text, text
		s.hear(text, time.Now())
		content := s.View().Content
		lines := strings.Split(content, "\n")
		if strings.Contains(content, "\x1b]") || strings.ContainsAny(content, "\a\r\t\u009b") || len(lines) != max(1, int(height)) {
			t.Fatalf("%d lines: %q", len(lines), content)
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > int(width) {
				t.Fatalf("too wide: %q", line)
			}
		}
	})
}

func TestADraftShowsUntilALaterEntryReplacesIt(t *testing.T) {
	s, now := working(80, 24, 0), time.Now()
	s.hear("before", now)
	s.pane.draft = &pb.Draft{Text: "half", Began: timestamppb.New(now.Add(time.Second))}
	shown := strings.Contains(s.View().Content, "half")
	s.hear("whole", now.Add(2*time.Second))
	if !shown || strings.Contains(s.View().Content, "half") {
		t.Errorf("shown at first: %t, and then:\n%s", shown, s.View().Content)
	}
}

func TestWhatSomeoneScrolledToStaysInPlace(t *testing.T) {
	s := working(80, 24, 0)
	for i := range 100 {
		s.hear(fmt.Sprint("line ", i), time.Now())
	}
	s.pane.scroll(30, s.paneHeight())
	before := s.View().Content
	s.hear("new\nlines", time.Now())
	if after := s.View().Content; after != before {
		t.Errorf("the screen moved from\n%s\nto\n%s", before, after)
	}
}

func TestTheChosenChildIsAlwaysInSight(t *testing.T) {
	s := working(80, 24, 30)
	for i := range 31 {
		s.choose(1)
		if bar := s.childrenBar(); !strings.Contains(bar, fmt.Sprintf("child-%d]", i%30)) || ansi.StringWidth(bar) > 80 {
			t.Errorf("child %d is chosen in %q", i%30, bar)
		}
	}
}

func TestAnAnswerIsNotSentToAQuestionThatCameWhileItWasTyped(t *testing.T) {
	s := working(120, 24, 0)
	s.run.Status.BlockedAction = &v1.BlockedAction{ID: "first", Kind: v1.BlockedOnQuestion}
	s.Update(tea.KeyPressMsg{Code: 'y', Text: "y"})
	s.run.Status.BlockedAction.ID = "second"
	s.Update(tea.KeyPressMsg{Code: tea.KeyEnter})
	if s.input.Text() != "y" || !strings.Contains(s.View().Content, "has changed while you typed") {
		t.Errorf("the box holds %q in:\n%s", s.input.Text(), s.View().Content)
	}
}
