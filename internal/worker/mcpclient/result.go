package mcpclient

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"agentrun.dev/agentrun/internal/protocol/toolimage"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxImages bounds the images of one result.
const maxImages = 8

// result gathers a call's content. The text names all that is not text, so that
// the model knows it is there.
type result struct {
	parts      []string
	images     []*pb.Image
	imageBytes int
}

// outputOf returns a result whose text is yet to be masked and cut.
func outputOf(given *mcp.CallToolResult) *pb.ToolOutput {
	var r result
	for _, content := range given.Content {
		r.add(content)
	}
	if data := given.StructuredContent; data != nil && !slices.ContainsFunc(r.parts, func(text string) bool { return repeats(text, data) }) {
		encoded, _ := json.Marshal(data)
		r.parts = append(r.parts, string(encoded))
	}
	return &pb.ToolOutput{Text: strings.Join(r.parts, "\n"), Images: r.images, IsError: given.IsError}
}

// repeats reports whether text holds the same as a result's structured content, as
// it should. Some SDKs wrap a plain value in an object with one field.
func repeats(text string, data any) bool {
	var parsed any
	if json.Unmarshal([]byte(text), &parsed) != nil {
		parsed = text
	}
	if wrapper, ok := data.(object); ok && len(wrapper) == 1 {
		for _, value := range wrapper {
			if reflect.DeepEqual(value, parsed) {
				return true
			}
		}
	}
	return reflect.DeepEqual(data, parsed)
}

func (r *result) add(content mcp.Content) {
	switch content := content.(type) {
	case *mcp.TextContent:
		r.parts = append(r.parts, content.Text)
	case *mcp.ImageContent:
		r.addData(content.MIMEType, content.Data)
	case *mcp.AudioContent:
		r.addData(content.MIMEType, content.Data)
	case *mcp.ResourceLink:
		r.parts = append(r.parts, fmt.Sprintf("[Resource %s: %s]", content.URI, content.Name))
	case *mcp.EmbeddedResource:
		if resource := content.Resource; resource != nil && len(resource.Blob) > 0 {
			r.addData(resource.MIMEType, resource.Blob)
		} else if resource != nil {
			r.parts = append(r.parts, resource.Text)
		}
	}
}

func (r *result) addData(mimeType string, data []byte) {
	image, err := toolimage.New(data)
	if err == nil && (len(r.images) == maxImages || r.imageBytes+len(data) > toolimage.MaxBytes) {
		err = fmt.Errorf("one result holds at most %d images of %d MiB in all", maxImages, toolimage.MaxBytes>>20)
	}
	if err != nil {
		r.parts = append(r.parts, fmt.Sprintf("[%d bytes of %s, which cannot be shown: %v]", len(data), mimeType, err))
		return
	}
	r.parts, r.images, r.imageBytes = append(r.parts, toolimage.Label(image)), append(r.images, image), r.imageBytes+len(data)
}
