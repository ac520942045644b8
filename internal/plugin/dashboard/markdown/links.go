package markdown

import (
	"fmt"
	"html"
	"net/url"

	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// links renders links, and images as links. Those that lead off the web keep only their text.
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
	}
	text := closing
	if entering {
		text = opening + html.EscapeString(label)
	}
	_, err := out.WriteString(text)
	return ast.WalkContinue, err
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
