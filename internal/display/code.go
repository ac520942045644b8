package display

import (
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// CodeLine makes a line of a diff safe to show, with its white space as it is.
func CodeLine(line string) string {
	// A lone carriage return would start a line that passes for git's own.
	return plaintext.Printable(strings.ReplaceAll(strings.TrimRight(line, "\r\n"), "\r", `\x0d`))
}
