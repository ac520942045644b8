package worker

import (
	"context"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/draft"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func TestDraftsTravelOnlyWhileSomeoneViews(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var mu sync.Mutex
		var shown []string
		viewed := true
		p := &presenter{draft.New(), secret.NewMasker(), func(_ context.Context, draft *pb.Draft) (bool, error) {
			mu.Lock()
			defer mu.Unlock()
			shown = append(shown, draft.GetText())
			return viewed, nil
		}, make(chan struct{}, 1)}
		go func() { _ = p.run(t.Context()) }()

		for _, step := range []struct {
			rule string
			do   func()
			want string
		}{
			{"nothing is sent without a viewer", func() { p.draft.Add("a") }, ""},
			{"a viewer gets what was written before", p.viewerArrived, "a"},
			{"and what is written since", func() { p.draft.Add("b") }, "ab"},
			{"a new answer starts afresh", func() { p.draft.End(); p.draft.Add("c") }, "c"},
			{"one draft finds that the viewer has left", func() { viewed = false; p.draft.Add("d") }, "cd"},
			{"and no more follow", func() { p.draft.Add("e") }, ""},
		} {
			mu.Lock()
			shown = nil
			step.do()
			mu.Unlock()
			time.Sleep(time.Minute)
			// Unlike a sleep, this orders the presenter's writes before the reads below.
			synctest.Wait()
			if len(shown) > 0 && shown[len(shown)-1] != step.want || len(shown) == 0 && step.want != "" {
				t.Errorf("%s: shown %q, want %q", step.rule, shown, step.want)
			}
		}
	})
}

func TestNoDraftShowsAnyPartOfASecret(t *testing.T) {
	const value = "ZYXWVUTSRQ"
	p := &presenter{masker: secret.NewMasker(value)}
	text := "the key is " + value + strings.Repeat("é", workerenv.MaxDraftBytes/2+len(value))
	for end := range len(text) {
		if end > 40 && end < workerenv.MaxDraftBytes {
			continue
		}
		got := p.presentable(text[:end])
		if strings.ContainsAny(got, value) || !utf8.ValidString(got) || len(got) > workerenv.MaxDraftBytes {
			t.Fatalf("after %d bytes the draft has %d, and begins %.40q", end, len(got), got)
		}
	}
}
