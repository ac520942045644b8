package markdown

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/html"
)

func link(address, text string) string {
	return `<a href="` + address + `" title="` + address + `" target="_blank" rel="noopener noreferrer">` + text + "</a>"
}

var cases = map[string]struct{ text, want string }{
	"emphasis and code are rendered":       {"**a** `<b>`", "<p><strong>a</strong> <code>&lt;b&gt;</code></p>"},
	"a tag is text":                        {"use Vec<T> or <b>this</b>", "<p>use Vec&lt;T&gt; or &lt;b&gt;this&lt;/b&gt;</p>"},
	"a block of HTML is text":              {"<script>\nx\n</script>", "<p>&lt;script&gt;<br>\nx<br>\n&lt;/script&gt;</p>"},
	"a link shows where it leads":          {`[a](https://example.test/?x=1&y "lie")`, "<p>" + link("https://example.test/?x=1&amp;y", "a") + "</p>"},
	"a bare address is a link":             {"see https://example.com/a", "<p>see " + link("https://example.com/a", "https://example.com/a") + "</p>"},
	"an image is a link":                   {"![a](https://example.test/a.png)", "<p>" + link("https://example.test/a.png", "image: a") + "</p>"},
	"an image in a link is its text":       {"[![a](https://example.test/a.png)](https://example.test)", "<p>" + link("https://example.test", "image: a") + "</p>"},
	"a script's address is dropped":        {"[a](javascript:alert(1)) [b](java&#115;cript:x)", "<p>a b</p>"},
	"an embedded image is dropped":         {"![a](data:image/png;base64,AAAA)", "<p>image: a</p>"},
	"a link within the dashboard is text":  {"[a](/inbox) [b](//example.test) [c](https:inbox)", "<p>a (<code>/inbox</code>) b (<code>//example.test</code>) c (<code>https:inbox</code>)</p>"},
	"a link to a file keeps its path":      {"[here](a.go:12) [`b.go`](b.go)", "<p>here (<code>a.go:12</code>) <code>b.go</code></p>"},
	"a BOM and CRLF change nothing":        {"\ufeff# é\r\n\r\nb\r\n", "<h1>é</h1>\n<p>b</p>"},
	"a change of direction is spelled out": {"a\u202eb &#x202e;", `<p>a\u202eb \u202e</p>`},
	"a very long text is not parsed":       {strings.Repeat("*<", maxBytes), "<pre>" + strings.Repeat("*&lt;", maxBytes) + "</pre>"},
}

func TestRender(t *testing.T) {
	for name, tt := range cases {
		t.Run(name, func(t *testing.T) {
			if got := strings.TrimSpace(string(Render(tt.text))); got != tt.want {
				t.Errorf("got  %.300s\nwant %.300s", got, tt.want)
			}
		})
	}
}

func FuzzNoTextRunsOrLoadsAnything(f *testing.F) {
	for _, tt := range cases {
		f.Add(tt.text[:min(len(tt.text), 200)])
	}
	f.Add("| a |\n|--:|\n| b |\n\n- [x] c\n\n3. d\n\n```go\" onclick=\"x\ne\n```\n> ~~f~~\n\n---")
	tags := strings.Fields("p br hr h1 h2 h3 h4 h5 h6 em strong del code pre blockquote ul ol li input table thead tbody tr th td a")
	attributes := strings.Fields("href title target rel align start class checked disabled type")
	f.Fuzz(func(t *testing.T, text string) {
		tokens := html.NewTokenizer(strings.NewReader(string(Render(text))))
		for tokens.Next() != html.ErrorToken {
			token := tokens.Token()
			if token.Type != html.TextToken && !slices.Contains(tags, token.Data) {
				t.Fatalf("%q gives %s", text, token)
			}
			for _, attribute := range token.Attr {
				if !slices.Contains(attributes, attribute.Key) || attribute.Key == "href" && !onTheWeb(attribute.Val) {
					t.Fatalf("%q gives %s", text, token)
				}
			}
		}
	})
}

func TestPlainTextHasNoMarks(t *testing.T) {
	if got := strings.Fields(Plain("## Done\n- **Fixed** `a<b`\n- [docs](https://example.test)")); strings.Join(got, " ") != "Done Fixed a<b docs" {
		t.Errorf("got %q", got)
	}
}
