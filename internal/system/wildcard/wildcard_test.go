package wildcard_test

import (
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"agentrun.dev/agentrun/internal/system/wildcard"
)

func TestAStarStandsForAnyTextAndNothingElseIsSpecial(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		pattern, text := rapid.StringMatching(`[a/?*]{0,5}`).Draw(t, "pattern"), rapid.StringMatching(`[a/?]{0,5}`).Draw(t, "text")
		want := regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(text)
		if got := wildcard.Match(pattern, text); got != want {
			t.Fatalf("got %v", got)
		}
	})
}
