package process

import "strings"

// ShellQuote returns text as one word of a shell's command line.
func ShellQuote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
