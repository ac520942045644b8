// Package markup makes Markdown safe to pass between a forge and an agent, in both directions.
package markup

import (
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"agentrun.dev/agentrun/internal/protocol/repourl"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// lazy compiles a pattern at its first use, which in most workers never comes.
func lazy(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

const codePattern = "(?ms:^```[^`\n]*\n.*?^```[ \t]*$)|`[^`\n]+`"

var (
	// What begins first wins, so a comment inside code is code, and code inside a comment is not.
	codeOrComment = lazy(`(?s:<!--.*?(?:-->|$))|\\.|` + "``+[^`\n]*``+|" + codePattern)
	// Backticks inside a block of HTML make no code.
	htmlBlock = lazy(`(?m)^[ \t>*+-]*</?[A-Za-z]`)
)

// outsideCode applies change to all of text but its code, which a forge shows as it is.
func outsideCode(text string, change func(string) string) string {
	var result strings.Builder
	done := 0
	for _, span := range codeOrComment().FindAllStringIndex(text, -1) {
		prose := text[done:span[0]]
		if htmlBlock().MatchString(prose) {
			break
		}
		if text[span[0]] == '`' {
			result.WriteString(change(prose) + text[span[0]:span[1]])
			done = span[1]
		}
	}
	return result.String() + change(text[done:])
}

// hidden lists what a page does not show, each with what is left of it.
var hidden = []struct {
	pattern func() *regexp.Regexp
	left    string
}{
	{lazy(`(?s)<!--.*?(-->|$)|<\?.*?\?>|<!\[CDATA\[.*?\]\]>|<![A-Za-z][^>]*>`), ""},
	{lazy(`(?is)<(script|style|template)\b.*?(</(script|style|template)>|$)`), ""},
	// An image's description, a link's title, and a definition that serves as a comment.
	{lazy(`!\[[^\]]*\]`), "![]"},
	{lazy(`(\]\([^\s)]*)\s+("[^"]*"|'[^']*')\s*\)`), "$1)"},
	{lazy(`(?m)^ {0,3}\[[^\]^]+\]:\s*(#|<>).*$`), ""},
	{lazy(`(?m)^( {0,3}\[[^\]^]+\]:\s*\S+)\s+["'(].*$`), "$1"},
}

var (
	htmlTag       = lazy(`<[A-Za-z][\w-]*(\s+[\w:.-]+(\s*=\s*("[^"]*"|'[^']*'|[^\s>]+))?)+\s*/?>`)
	htmlAttribute = lazy(`\s+[\w:.-]+\s*=\s*("[^"]*"|'[^']*'|[^\s>]+)`)
	linkAttribute = lazy(`^\s+(src|href)\s*=\s*\S+$`)
)

// Visible returns what a person who reads a text on the forge sees of it, so that it cannot tell the agent more.
func Visible(text string) string {
	text = strings.Map(func(r rune) rune {
		// Format characters include those of zero width, those that turn text round, and tags.
		if unicode.In(r, unicode.Cf, unicode.Variation_Selector) || unicode.IsControl(r) && r != '\n' && r != '\t' {
			return -1
		}
		return r
	}, plaintext.Valid(text))
	return strings.TrimSpace(outsideCode(text, func(prose string) string {
		for _, kind := range hidden {
			prose = kind.pattern().ReplaceAllString(prose, kind.left)
		}
		return htmlTag().ReplaceAllStringFunc(prose, func(tag string) string {
			return htmlAttribute().ReplaceAllStringFunc(tag, linkAttribute().FindString)
		})
	}))
}

var quotedLine = lazy(`(?m)^[ \t]*>.*$`)

// Mentions reports whether a text addresses a name, other than in code or a quotation.
func Mentions(text, name string) bool {
	if name == "" || !strings.Contains(strings.ToLower(text), strings.ToLower(name)) {
		return false
	}
	pattern, found := regexp.MustCompile(`(?i)(^|[^\w/@.-])`+regexp.QuoteMeta(name)+`($|[^\w/.-]|\.+($|\W))`), false
	outsideCode(quotedLine().ReplaceAllString(Visible(text), ""), func(prose string) string {
		found = found || pattern.MatchString(prose)
		return prose
	})
	return found
}

// joiner has no width, and keeps a forge from recognising what it stands in.
const joiner = "\u2060"

var (
	quickAction = lazy(`(?m)^([ \t]*)(/[A-Za-z_]+(\s|$))`)
	mention     = lazy(`(?i)(^|[^a-z0-9])(@|&#0*64;|&#x0*40;|&commat;)([\w.\\&#;/-]+)`)
	plainLogin  = lazy(`^[\w.-]+$`)
)

// Defuse keeps an agent's text from running GitLab's quick actions, and from notifying a whole team.
// On GitLab a group's name looks like a person's, so there it can notify nobody.
func Defuse(text, forgeType string, repository repourl.Repository) string {
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(plaintext.Valid(text))
	groups := append(strings.Split(strings.ToLower(repository.Path), "/"), "all")
	return outsideCode(quickAction().ReplaceAllString(text, "$1"+joiner+"$2"), func(prose string) string {
		return mention().ReplaceAllStringFunc(prose, func(match string) string {
			parts := mention().FindStringSubmatch(match)
			name := strings.ToLower(strings.TrimRight(parts[3], ".;_"))
			if forgeType != "GitLab" && plainLogin().MatchString(name) && !slices.Contains(groups, name) {
				return match
			}
			return parts[1] + parts[2] + joiner + parts[3]
		})
	})
}

// MaxCommentBytes is below every forge's limit, with room for a signature.
const MaxCommentBytes = 60_000

var signature = lazy(`(?:^|\n)<!-- agentrun:([^\n>]+) -->\s*$`)

// Sign ends a comment with words that the forge does not show. They tell our comments from
// those of a person who owns the token, and let us find a comment again.
func Sign(text string, words ...string) string {
	return strings.TrimSpace(text) + "\n\n<!-- agentrun:" + strings.Join(words, " ") + " -->"
}

// Signature returns the words that a comment was signed with, or none.
func Signature(body string) []string {
	if match := signature().FindStringSubmatch(body); match != nil {
		return strings.Fields(match[1])
	}
	return nil
}
