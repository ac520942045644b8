package run

import (
	"testing"
	"time"
)

func TestATTLMayBeGivenInDays(t *testing.T) {
	const refused = -1
	for text, want := range map[string]time.Duration{
		"7d": 7 * 24 * time.Hour, "  1d12h  ": 36 * time.Hour, "0.5d": 12 * time.Hour, "90m": 90 * time.Minute, "0": 0,
		"d": refused, "7": refused, "7days": refused, "1.2.3d": refused, "999999d": refused,
	} {
		var got longDuration
		if err := got.Set(text); (err != nil) != (want == refused) || err == nil && time.Duration(got) != want {
			t.Errorf("%q gives %v and %v", text, got, err)
		}
	}
}
