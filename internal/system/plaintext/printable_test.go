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
