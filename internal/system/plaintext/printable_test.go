package plaintext_test

import (
	"strings"
	"testing"
	"unicode"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

func FuzzPrintableLeavesNoControlCharacter(f *testing.F) {
	f.Add("\x1b\x1b[0m[2J\r\x9b\x00")
	f.Fuzz(func(t *testing.T, text string) {
		got := plaintext.Printable(text)
		if got != plaintext.Valid(got) || strings.ContainsFunc(got, func(r rune) bool { return unicode.IsControl(r) && r != '\n' && r != '\t' }) {
			t.Errorf("%q became %q", text, got)
		}
	})
}

func TestExactDropsNothing(t *testing.T) {
	for text, want := range map[string]string{
		"é\t\n": "é\t\n", "a\r\n": `a\x0d` + "\n", "\x1b[0m": `\x1b[0m`, "\ufeffa\u00a0": `\ufeffa\u00a0`, "\xe9": `\xe9`, "\U000e0041": `\U000e0041`,
	} {
		if got := plaintext.Exact(text); got != want {
			t.Errorf("%q became %q, want %q", text, got, want)
		}
	}
}

func TestALineKeepsBothEndsWithinItsLimit(t *testing.T) {
	if got := plaintext.Line(" a\r\n\x1b[31mb "+strings.Repeat("é", 99)+"\tcause\n", 24); got != "a b éé [...] é cause" {
		t.Errorf("got %q", got)
	}
}
