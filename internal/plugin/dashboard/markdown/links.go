package markdown

import (
	"fmt"
	"html"
	"net/url"
	"strings"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	markup "github.com/yuin/goldmark/renderer/html"
	"github.com/yuin/goldmark/util"
)

// links renders links, and images as links. Those that lead off the web become text, with their path.
type links struct{}

func (links) RegisterFuncs(registry renderer.NodeRendererFuncRegisterer) {
	for _, kind := range []ast.NodeKind{ast.KindLink, ast.KindImage, ast.KindAutoLink} {
		registry.Register(kind, renderLink)
	}
}

func renderLink(out util.BufWriter, source []byte, node ast.Node, entering bool) (ast.WalkStatus, error) {
	var destination []byte
	var label string
	switch node := node.(type) {
	case *ast.Link:
		destination = node.Destination
	case *ast.Image:
		destination, label = node.Destination, "image: "
	case *ast.AutoLink:
		destination, label = node.URL(source), string(node.Label(source))
	}
	address := string(util.URLEscape(destination, true))
	opening, closing := "", ""
	if onTheWeb(address) && !withinLink(node) {
		opening = fmt.Sprintf(`<a href="%[1]s" title="%[1]s" target="_blank" rel="noopener noreferrer">`, html.EscapeString(address))
		closing = "</a>"
	} else if path := string(destination); isPath(path) && node.Kind() != ast.KindAutoLink && !labelledWith(node, source, path) {
		closing = " (<code>" + html.EscapeString(path) + "</code>)"
	}
	text := closing
	if entering {
		text = opening + html.EscapeString(label)
	}
	_, err := out.WriteString(text)
	return ast.WalkContinue, err
}

func isPath(destination string) bool {
	address := util.URLEscape([]byte(destination), true)
	return destination != "" && !onTheWeb(string(address)) && (strings.HasPrefix(destination, "file:") || !markup.IsDangerousURL(address) && !strings.HasPrefix(destination, "data:"))
}

// labelledWith reports whether a link's text is just its path.
func labelledWith(node ast.Node, source []byte, path string) bool {
	for node.ChildCount() == 1 {
		node = node.FirstChild()
	}
	text, ok := node.(*ast.Text)
	return ok && string(text.Value(source)) == path
}

func onTheWeb(address string) bool {
	parsed, err := url.Parse(address)
	return err == nil && parsed.Host != "" && (parsed.Scheme == "https" || parsed.Scheme == "http")
}

func withinLink(node ast.Node) bool {
	for above := node.Parent(); above != nil; above = above.Parent() {
		if above.Kind() == ast.KindLink || above.Kind() == ast.KindImage {
			return true
		}
	}
	return false
}
