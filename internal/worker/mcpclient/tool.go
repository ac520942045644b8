package mcpclient

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Tool is a server's tool, in a form that every model API takes.
type Tool struct {
	tools.Definition
	// Call takes a JSON object. Its result is for the model, unless ctx has ended.
	Call func(ctx context.Context, arguments string) *pb.ToolOutput
}

// toolsOf returns the tools that the run's settings choose and a model can take, sorted
// by name. The remarks say what is amiss with the others, or with the settings.
func (s *Server) toolsOf(listed []*mcp.Tool) (usable []Tool, remarks []string) {
	only, excluded := s.options.Config.GetTools(), s.options.Config.GetExcludeTools()
	for _, pattern := range slices.Concat(only, excluded) {
		if !slices.ContainsFunc(listed, func(tool *mcp.Tool) bool { return matches([]string{pattern}, tool.Name) }) {
			remarks = append(remarks, fmt.Sprintf("%q matches no tool", pattern))
		}
	}
	for _, tool := range listed {
		if len(only) > 0 && !matches(only, tool.Name) || matches(excluded, tool.Name) {
			continue
		}
		if schema, err := schemaOf(tool.InputSchema); err != nil {
			remarks = append(remarks, fmt.Sprintf("the tool %s is left out, since %v", tool.Name, err))
		} else {
			usable = append(usable, s.toolOf(tool, schema))
		}
	}
	slices.SortStableFunc(usable, func(a, b Tool) int { return strings.Compare(a.Name, b.Name) })
	return usable, remarks
}

// matches takes * for any text, slashes too, and all else as it stands.
func matches(patterns []string, name string) bool {
	return slices.ContainsFunc(patterns, func(pattern string) bool {
		matched, _ := regexp.MatchString("^"+strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(pattern)), `\*`, ".*")+"$", name)
		return matched
	})
}

func (s *Server) toolOf(listed *mcp.Tool, schema *inputSchema) Tool {
	name := listed.Name
	return Tool{
		Definition: tools.Definition{
			Name:        FitName(s.Name()+"__"+name, model.MaxNameBytes),
			Description: s.show(listed.Description, maxNoteBytes),
			Schema:      json.RawMessage(s.options.Masker.JSON(string(schema.encoded))),
		},
		Call: func(ctx context.Context, arguments string) *pb.ToolOutput {
			return s.call(ctx, name, schema.forServer(arguments))
		},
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
