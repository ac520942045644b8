package dashboard

import (
	"testing"
	"time"
)

func TestFramesAreHeldBackOnlyWhileChangesKeepComing(t *testing.T) {
	for _, tt := range []struct {
		rule        string
		took        time.Duration
		least, most int
	}{
		{"cheap frames come as often as a screen shows them", 100 * time.Microsecond, 600, 620},
		{"costly frames take a quarter of the time", 25 * time.Millisecond, 100, 105},
		{"no change waits longer than maxRest", time.Second, 8, 8},
	} {
		var p pace
		start, frames := time.Unix(1798804800, 0), 0
		now := start
		for ; now.Sub(start) < 10*time.Second; frames++ {
			now = now.Add(tt.took)
			now = now.Add(p.restAfter(tt.took, now))
		}
		if frames < tt.least || frames > tt.most {
			t.Errorf("%s: %d frames in 10 s, want %d to %d", tt.rule, frames, tt.least, tt.most)
		}
		now = now.Add(time.Second)
		for i := range 5 {
			if rest := p.restAfter(5*time.Millisecond, now); rest != 0 {
				t.Errorf("%s: frame %d after a quiet second is held back for %s", tt.rule, i, rest)
			}
		}
	}
}
