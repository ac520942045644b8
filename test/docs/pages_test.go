package docs

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"

	"agentrun.dev/agentrun/test/expect"
)

const root = "../.."

// page is what the tests check of a Markdown file.
type page struct {
	links, anchors, codeSpans []string
	// blocks are the fenced ones, by their language.
	blocks map[string][]string
}

// readPages returns the pages by their paths in the repository.
func readPages(t *testing.T) map[string]page {
	pages := map[string]page{}
	for _, folder := range []string{".", "docs/guides", "docs/reference", "examples"} {
		entries, err := os.ReadDir(filepath.Join(root, folder))
		expect.NoError(t, err)
		for _, entry := range entries {
			if path := filepath.Join(folder, entry.Name()); filepath.Ext(path) == ".md" {
				pages[path] = parse(t, read(t, path))
			}
		}
	}
	return pages
}

func read(t *testing.T, path string) []byte {
	content, err := os.ReadFile(filepath.Join(root, path))
	expect.NoError(t, err)
	return content
}

func parse(t *testing.T, source []byte) page {
	p := page{blocks: map[string][]string{}}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	expect.NoError(t, ast.Walk(document, func(node ast.Node, entering bool) (ast.WalkStatus, error) {
		if !entering {
			return ast.WalkContinue, nil
		}
		switch node := node.(type) {
		case *ast.Link:
			p.links = append(p.links, string(node.Destination))
		case *ast.Image:
			p.links = append(p.links, string(node.Destination))
		case *ast.Heading:
			p.anchors = append(p.anchors, anchor(string(node.Lines().Value(source))))
		case *ast.CodeSpan:
			p.codeSpans = append(p.codeSpans, string(node.FirstChild().(*ast.Text).Value(source)))
		case *ast.FencedCodeBlock:
			language := string(node.Language(source))
			p.blocks[language] = append(p.blocks[language], string(node.Lines().Value(source)))
		}
		return ast.WalkContinue, nil
	}))
	return p
}

// anchor is the name that GitHub gives a heading.
func anchor(heading string) string {
	return strings.Map(func(r rune) rune {
		switch {
		case r == ' ':
			return '-'
		case r == '-' || r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r):
			return unicode.ToLower(r)
		}
		return -1
	}, heading)
}
