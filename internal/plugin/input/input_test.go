package input

import (
	"errors"
	"strings"
	"testing"
	"unicode/utf8"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

func TestTextIsTheSameHoweverItWasSaved(t *testing.T) {
	longest := strings.Repeat("x\n", workerenv.MaxTextBytes/2-1) + "xx"
	for rule, test := range map[string]struct {
		saved, want string
		err         error
	}{
		"Windows' line endings and mark go":  {saved: "\ufeffé\r\n  b\r\n", want: "é\n  b"},
		"UTF-16 is read, little-endian":      {saved: "\xff\xfe\xe9\x00\r\x00\n\x00b\x00", want: "é\nb"},
		"UTF-16 is read, big-endian":         {saved: "\xfe\xff\x00\xe9", want: "é"},
		"a pasted diff keeps its spaces":     {saved: "-a\n \n+b \n c", want: "-a\n \n+b \n c"},
		"the limit counts the cleaned text":  {saved: strings.ReplaceAll(longest, "\n", "\r\n"), want: longest},
		"a longer text is refused, not cut":  {saved: longest + "x", err: errTooLong},
		"an unknown encoding is not guessed": {saved: "caf\xe9", err: errNotText},
		"nor is UTF-16 without its mark":     {saved: "a\x00b\x00", err: errNotText},
	} {
		if got, err := Read(strings.NewReader(test.saved)); got != test.want || !errors.Is(err, test.err) {
			t.Errorf("%s: got %.40q, %v", rule, got, err)
		}
	}
}

func FuzzRead(f *testing.F) {
	f.Add("\xff\xfea\x00\r\x00\x00\xd8")
	f.Fuzz(func(t *testing.T, saved string) {
		if text, _ := Read(strings.NewReader(saved)); !utf8.ValidString(text) || strings.ContainsAny(text, "\r\x00") || text != strings.TrimSpace(text) {
			t.Errorf("%q became %q", saved, text)
		}
	})
}
