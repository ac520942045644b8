package markdown

import (
	"strings"

	"golang.org/x/net/html"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxPlainBytes is more than a line shows, and keeps a list of long results cheap.
const maxPlainBytes = 1000

// Plain returns what Render would show of a text's start and end, without its marks.
func Plain(text string) string {
	if !strings.ContainsAny(text, "*_`#[|>~") {
		return text
	}
	var out strings.Builder
	tokens := html.NewTokenizer(strings.NewReader(string(Render(plaintext.Shorten(text, maxPlainBytes)))))
	for kind := tokens.Next(); kind != html.ErrorToken; kind = tokens.Next() {
		if kind == html.TextToken {
			out.Write(tokens.Text())
		}
	}
	return out.String()
}
