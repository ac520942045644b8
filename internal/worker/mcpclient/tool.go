package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/model"
)

// Tool is a server's tool, in a form that every model API takes.
type Tool struct {
	tools.Definition
	// Call takes a JSON object. Its error is for the model too.
	Call func(ctx context.Context, arguments string) (string, error)
}

func (s *Server) toolOf(listed *mcp.Tool) Tool {
	name := listed.Name
	return Tool{
		Definition: tools.Definition{
			Name:        FitName(s.Name()+"__"+name, model.MaxNameBytes),
			Description: s.show(listed.Description, maxNoteBytes),
			Schema:      json.RawMessage(s.options.Masker.JSON(schemaOf(listed))),
		},
		Call: func(ctx context.Context, arguments string) (string, error) { return s.call(ctx, name, arguments) },
	}
}

// FitName returns a name that every model API takes, of at most limit bytes. One
// that has to change ends with a hash, which keeps it apart from all others.
func FitName(full string, limit int) string {
	name := model.Name(full)
	if name == full && len(name) <= limit {
		return name
	}
	sum := sha256.Sum256([]byte(full))
	suffix := fmt.Sprintf("_%x", sum[:4])
	return name[:min(len(name), limit-len(suffix))] + suffix
}

// textOf names the content that is not text, so that the model knows it is there.
func textOf(result *mcp.CallToolResult) string {
	var parts []string
	for _, content := range result.Content {
		switch content := content.(type) {
		case *mcp.TextContent:
			parts = append(parts, content.Text)
		case *mcp.ImageContent:
			parts = append(parts, notShown(content.MIMEType, content.Data))
		case *mcp.AudioContent:
			parts = append(parts, notShown(content.MIMEType, content.Data))
		case *mcp.ResourceLink:
			parts = append(parts, fmt.Sprintf("[Resource %s: %s]", content.URI, content.Name))
		case *mcp.EmbeddedResource:
			if resource := content.Resource; resource != nil && len(resource.Blob) > 0 {
				parts = append(parts, notShown(resource.MIMEType, resource.Blob))
			} else if resource != nil {
				parts = append(parts, resource.Text)
			}
		}
	}
	if len(parts) == 0 && result.StructuredContent != nil {
		encoded, _ := json.Marshal(result.StructuredContent)
		return string(encoded)
	}
	return strings.Join(parts, "\n")
}

func notShown(mimeType string, data []byte) string {
	return fmt.Sprintf("[%d bytes of %s, which cannot be shown]", len(data), mimeType)
}
