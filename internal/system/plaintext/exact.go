package plaintext

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Exact is Printable for code and commands, where every character counts. It drops
// nothing, and spells out whatever a reader could overlook. Line feeds and tabs stay.
func Exact(text string) string {
	var out strings.Builder
	EachExact(text, func(part string, _ bool) { out.WriteString(part) })
	return out.String()
}

// EachExact passes on the parts of Exact's result, and says which are spelled out.
func EachExact(text string, each func(part string, spelled bool)) {
	start := 0
	for at := 0; at < len(text); {
		r, size := utf8.DecodeRuneInString(text[at:])
		if spelling := spell(r, text[at:at+size]); spelling != "" {
			each(text[start:at], false)
			each(spelling, true)
			start = at + size
		}
		at += size
	}
	each(text[start:], false)
}

// spell returns nothing for a character that shows as itself.
func spell(r rune, encoded string) string {
	switch {
	case r == '\n', r == '\t':
		return ""
	case len(encoded) == 1 && (r == utf8.RuneError || !unicode.IsPrint(r)):
		return fmt.Sprintf(`\x%02x`, encoded[0])
	case unicode.IsPrint(r):
		return ""
	case r > 0xffff:
		return fmt.Sprintf(`\U%08x`, r)
	}
	return fmt.Sprintf(`\u%04x`, r)
}
