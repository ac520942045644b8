package plaintext

import (
	"fmt"
	"regexp"
	"strings"
	"sync"
	"unicode"
)

// styling matches the sequences that set colours or erase a line. Build tools
// print so many that showing them would bury the text.
var styling = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("\x1b\\[[0-9;]*[mK]") })

// Printable returns text that cannot control a terminal. Line breaks and tabs
// stay, styling and byte order marks go, and other control characters are spelled out.
func Printable(text string) string {
	if strings.Contains(text, "\x1b") {
		text = styling().ReplaceAllString(text, "")
	}
	var out strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		switch {
		case r == '\n' || r == '\r':
			out.WriteByte('\n')
		case r != '\t' && unicode.IsControl(r):
			fmt.Fprintf(&out, `\x%02x`, r)
		case r == byteOrderMark:
		case r > unicode.MaxLatin1 && unprintable(r):
			fmt.Fprintf(&out, `\u%04x`, r)
		default:
			out.WriteRune(r)
		}
	}
	return out.String()
}

const byteOrderMark = '\ufeff'

// unprintable holds for what controls a terminal, reorders text, or is refused by YAML.
func unprintable(r rune) bool {
	return unicode.IsControl(r) || unicode.Is(unicode.Bidi_Control, r) || r == byteOrderMark || r == '\ufffe' || r == '\uffff'
}
