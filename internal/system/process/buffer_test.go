package process_test

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"agentrun.dev/agentrun/internal/system/process"
)

func TestBuffer(t *testing.T) {
	for name, tc := range map[string]struct {
		head, tail int
		in, want   string
	}{
		"what fits is kept whole":            {2, 2, "aéb", "aéb"},
		"the middle is left out":             {2, 2, "abcdefg", "ab\n[... 3 bytes left out ...]\nfg"},
		"the end can be kept alone":          {0, 2, "abc", "[... 1 bytes left out ...]\nbc"},
		"no character is cut in two":         {2, 2, "aééb", "a\n[... 4 bytes left out ...]\nb"},
		"bytes that are no UTF-8 are marked": {9, 9, "a\xffb", "a\uFFFDb"},
	} {
		t.Run(name, func(t *testing.T) {
			buffer := process.NewBuffer(tc.head, tc.tail)
			_, _ = buffer.Write([]byte(tc.in))
			if got := buffer.String(); got != tc.want {
				t.Errorf("got %q, want %q", got, tc.want)
			}
		})
	}
}

func TestHowOutputIsSplitChangesNothing(t *testing.T) {
	_ = flag.Set("rapid.seed", "1")
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Repeat(rapid.StringOf(rapid.SampledFrom([]rune("aé世\n"))).Draw(t, "text"), rapid.IntRange(1, 3000).Draw(t, "times"))
		head, tail := rapid.IntRange(0, 20).Draw(t, "head"), rapid.IntRange(0, 20).Draw(t, "tail")
		whole, split := process.NewBuffer(head, tail), process.NewBuffer(head, tail)
		var joined strings.Builder
		lines := process.NewLines(func(text string) { joined.WriteString(text) })

		_, _ = whole.Write([]byte(text))
		for chunk := range slices.Chunk([]byte(text), rapid.IntRange(1, 50).Draw(t, "chunk")) {
			_, _ = split.Write(chunk)
			_, _ = lines.Write(chunk)
		}
		_ = lines.Close()
		if got := split.String(); got != whole.String() || strings.ContainsRune(got, utf8.RuneError) {
			t.Fatalf("the buffer holds %q, or %q if written at once", got, whole)
		}
		if joined.String() != text {
			t.Fatal("the lines do not add up to the text")
		}
	})
}
