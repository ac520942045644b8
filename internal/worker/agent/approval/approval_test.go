package approval

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"
)

func FuzzSpellOutShowsTheSameArguments(f *testing.F) {
	f.Add("{\n\t\"command\": \"ls \u202e\u200b\U000E0041 é\\n\"\r\n}")
	f.Fuzz(func(t *testing.T, arguments string) {
		var want, got any
		if !utf8.ValidString(arguments) || json.Unmarshal([]byte(arguments), &want) != nil {
			t.Skip()
		}
		shown := spellOut(arguments)
		if err := json.Unmarshal([]byte(shown), &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%q is shown as %q: %v", arguments, shown, err)
		}
		if strings.ContainsFunc(shown, func(r rune) bool { return !unicode.IsPrint(r) }) {
			t.Errorf("%q hides something", shown)
		}
	})
}
