// Package plaintext makes any text fit to store and to show.
package plaintext

import (
	"strings"
	"unicode/utf8"
)

// Valid replaces what is not UTF-8 in s, which protobuf would refuse.
func Valid(s string) string { return strings.ToValidUTF8(s, string(utf8.RuneError)) }

// Shorten cuts the middle out of a text that is longer than limit bytes.
func Shorten(s string, limit int) string {
	const gap = " [...] "
	if len(s) <= limit {
		return s
	}
	keep := max(0, limit-len(gap)) / 2
	return strings.ToValidUTF8(s[:keep], "") + gap + strings.ToValidUTF8(s[len(s)-keep:], "")
}
