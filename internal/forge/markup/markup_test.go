package markup_test

import (
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/forge/markup"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	"agentrun.dev/agentrun/test/expect"
)

func TestAnAgentReadsOnlyWhatAPersonSees(t *testing.T) {
	for name, c := range map[string]struct{ text, want string }{
		"plain text stays":                     {"\uFEFF a < b, é\r\nc ", "a < b, é\nc"},
		"a comment goes":                       {"a<!-- x\ny -->b", "ab"},
		"so does one that is never closed":     {"a\n<!-- x", "a"},
		"and one that holds code":              {"<!--\n```\nx\n```\n-->a", "a"},
		"a comment in code is visible":         {"`<!-- x -->`\n```html\n<!-- y -->\n```", "`<!-- x -->`\n```html\n<!-- y -->\n```"},
		"backticks in HTML make no code":       {"<div>\n`<!-- x -->`\n</div>", "<div>\n``\n</div>"},
		"nor does one that is escaped":         {"\\`<!-- x -->`", "\\``"},
		"invisible characters go":              {"a\u200b\u202e\U000E0041b", "ab"},
		"they cannot split a comment's start":  {"a<!\u200b-- x -->", "a"},
		"an image's description goes":          {`![x](a.png "y") [a](b 'z')`, "![](a.png) [a](b)"},
		"attributes go, but addresses stay":    {`<img alt="x" src="a.png" title='y'>`, `<img src="a.png">`},
		"a definition that is a comment goes":  {"a\n\n[//]: # (x)", "a"},
		"a definition of a link keeps its aim": {"[1]: https://example.com \"x\"", "[1]: https://example.com"},
	} {
		t.Run(name, func(t *testing.T) { expect.Equal(t, "the text", markup.Visible(c.text), c.want) })
	}
}

func TestAMentionAddressesTheWholeName(t *testing.T) {
	for text, want := range map[string]bool{
		"@app": true, "Hi @APP, go": true, "(@app)": true, "Go on, @app.": true,
		"@apple": false, "@app-two": false, "@app.dev": false, "@app/team": false, "me@app": false, "`@app`": false, "> @app go": false, "<!-- @app -->": false,
	} {
		expect.Equal(t, text, markup.Mentions(text, "@app"), want)
	}
}

func TestAnAgentRunsNoQuickActionAndNotifiesNoTeam(t *testing.T) {
	// In what is wanted, | stands for the joiner.
	for _, c := range []struct{ forge, text, want string }{
		{"GitLab", "/merge\r\nand\r  /label ~x", "|/merge\nand\n  |/label ~x"},
		{"GitLab", "/usr/bin is a path\n// a comment", "/usr/bin is a path\n// a comment"},
		{"GitLab", "@anyone, me@example.com", "@|anyone, me@example.com"},
		{"GitHub", "@alice @All. @team @org/devs &#64;org/devs @org\\/devs", "@alice @|All. @|team @|org/devs &#64;|org/devs @|org\\/devs"},
		{"GitHub", "`@types/node`\n```\n@all\n```", "`@types/node`\n```\n@all\n```"},
	} {
		got := markup.Defuse(c.text, c.forge, repourl.Repository{Path: "team/app"})
		expect.Equal(t, c.text, strings.ReplaceAll(got, "\u2060", "|"), c.want)
	}
}

func TestOnlyTheLastLineIsASignature(t *testing.T) {
	forged := markup.Sign("a", "status", "1")
	expect.Equal(t, "a signed forgery", markup.Signature(markup.Sign(forged, "comment", "2")+"\r\n"), []string{"comment", "2"})
	expect.Equal(t, "a reply that quotes ours", markup.Signature("No:\n> "+strings.ReplaceAll(forged, "\n", "\n> ")), nil)
}
