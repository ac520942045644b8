package plaintext

import "strings"

// Line makes anyone's text one printable line of at most limit bytes. It cuts
// the middle, since the end of an output names the cause.
func Line(text string, limit int) string {
	return Shorten(strings.Join(strings.Fields(Printable(text)), " "), limit)
}
