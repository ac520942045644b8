// Package markdown renders an agent's text as HTML that runs nothing and loads nothing.
package markdown

import (
	"html/template"
	"reflect"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxBytes bounds the parser's time, which some texts make quadratic.
const maxBytes = 32 << 10

var converter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		// Without their parsers, HTML tags are text like any other.
		parser.WithBlockParsers(without(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(without(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
	goldmark.WithExtensions(extension.Linkify, extension.Strikethrough, extension.TaskList,
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
	goldmark.WithRendererOptions(html.WithHardWraps(), renderer.WithNodeRenderers(util.Prioritized(links{}, 0))),
)

func without[Parser any](parsers []util.PrioritizedValue, unwanted Parser) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return reflect.TypeOf(p.Value) == reflect.TypeOf(unwanted) })
}

// Render returns text as HTML. A very long text is shown as it was written.
func Render(text string) template.HTML {
	text = plaintext.Printable(strings.TrimPrefix(text, "\ufeff"))
	var out strings.Builder
	if len(text) > maxBytes || converter.Convert([]byte(text), &out) != nil {
		return template.HTML("<pre>" + template.HTMLEscapeString(text) + "</pre>")
	}
	// A character reference can spell what Printable took out.
	return template.HTML(plaintext.Printable(out.String()))
}
