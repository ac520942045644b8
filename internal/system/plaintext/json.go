package plaintext

import (
	"encoding/json"
	"fmt"
	"strings"
)

// PrintableJSON returns the same JSON value in text that cannot control a terminal.
// Encoders escape only the control characters below the space.
func PrintableJSON(encoded string) string {
	var out strings.Builder
	for _, r := range encoded {
		if r > '~' && unprintable(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.String()
}

// JSON encodes a value on one line, and leaves <, > and & as they are, for people
// and for scripts that only grep. It returns nothing for what JSON cannot express.
func JSON[T any](value T) string {
	var encoded strings.Builder
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(value)
	return strings.TrimSuffix(encoded.String(), "\n")
}
