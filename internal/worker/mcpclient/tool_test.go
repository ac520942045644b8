//go:build unix

package mcpclient

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/mcpserver"
)

func TestSchemasAreMendedForTheStrictestProvider(t *testing.T) {
	const empty = `{"properties":{},"type":"object"}`
	holding := func(schema string) string { return `{"properties":{"a":` + schema + `},"type":"object"}` }
	for name, tt := range map[string]struct{ given, want string }{
		"none":                       {`null`, empty},
		"a flag":                     {`true`, empty},
		"nulls":                      {`{"anyOf":[],"required":null,"properties":null}`, empty},
		"a choice at the top":        {`{"oneOf":[{"properties":{"a":{}},"required":["a"]},{"properties":{"b":{}}}]}`, `{"properties":{"a":{},"b":{}},"type":"object"}`},
		"a reference at the top":     {`{"$ref":"#/$defs/x","$defs":{"x":{"properties":{"a":{}}}}}`, `{"$defs":{"x":{"properties":{"a":{}}}},"properties":{"a":{}},"type":"object"}`},
		"a reference to nothing":     {holding(`{"$ref":"other.json"}`), holding(`{}`)},
		"an array without items":     {holding(`{"anyOf":[{"type":["array","null"]}]}`), holding(`{"anyOf":[{"items":{},"type":["array","null"]}]}`)},
		"a default is no schema":     {holding(`{"default":{"type":"array"}}`), holding(`{"default":{"type":"array"}}`)},
		"an old draft's bound":       {holding(`{"minimum":1,"exclusiveMinimum":true,"required":true}`), holding(`{"exclusiveMinimum":1}`)},
		"an old draft's tuple":       {holding(`{"items":[{}]}`), holding(`{"items":{},"prefixItems":[{}]}`)},
		"an unknown type is refused": {holding(`{"type":"int"}`), "its schema has the unknown type int"},
		"a wrong keyword is refused": {holding(`{"maxLength":"long"}`), "its schema is not valid"},
	} {
		t.Run(name, func(t *testing.T) {
			var given any
			if err := json.Unmarshal([]byte(tt.given), &given); err != nil {
				t.Fatal(err)
			}
			if schema, err := schemaOf(given); err != nil {
				wantError(t, err, tt.want)
			} else if string(schema.encoded) != tt.want {
				t.Errorf("got %s, want %s", schema.encoded, tt.want)
			}
		})
	}
}

// catalogOf lists a server whose tools have the given schemas, and answer with their arguments.
func catalogOf(t *testing.T, config *pb.McpServer, schemas map[string]string) Catalog {
	server := mcpserver.New(nil)
	for name, schema := range schemas {
		server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)}, func(_ context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: string(request.Params.Arguments)}}}, nil
		})
	}
	config.Url = mcpserver.Start(t, mcpserver.Handler(server))
	catalog, err := newServer(t, config).Catalog(t.Context())
	if err != nil {
		t.Fatal(err)
	}
	return catalog
}

func TestTheServerGetsItsOwnNamesAndTypes(t *testing.T) {
	tool := catalogOf(t, &pb.McpServer{}, map[string]string{"list": `{"type":"object","required":["$top"],"properties":{
		"$top":{"type":"integer"},"where":{"type":"array","items":{"type":"object","properties":{"tag[]":{"type":"string"}}}}}}`}).Tools[0]
	top, tag := FitName("$top", 64), FitName("tag[]", 64)
	if schema := string(tool.Schema); strings.Contains(schema, "$top") || strings.Contains(schema, "tag[]") || strings.Count(schema, top) != 2 {
		t.Errorf("the model gets %s", schema)
	}
	got := tool.Call(t.Context(), fmt.Sprintf(`{%q:"5","where":[{%q:"x","id":9007199254740993}]}`, top, tag)).GetText()
	if want := `{"$top":5,"where":[{"id":9007199254740993,"tag[]":"x"}]}`; got != want {
		t.Errorf("the server got %s, want %s", got, want)
	}
}

func TestWhichToolsAreOffered(t *testing.T) {
	const plain = `{"type":"object"}`
	schemas := map[string]string{"get_a": plain, "get_b": plain, "set_a": plain, "odd": `{"type":"object","properties":{"a":{"type":"int"}}}`}
	for name, tt := range map[string]struct {
		config *pb.McpServer
		want   []string
		note   string
	}{
		"all that can be used":     {&pb.McpServer{}, []string{"s__get_a", "s__get_b", "s__set_a"}, "odd is left out"},
		"those that are listed":    {&pb.McpServer{Tools: []string{"get_*"}}, []string{"s__get_a", "s__get_b"}, ""},
		"unless they are excluded": {&pb.McpServer{Tools: []string{"*_a"}, ExcludeTools: []string{"set_a"}}, []string{"s__get_a"}, ""},
		"a misspelt name is noted": {&pb.McpServer{Tools: []string{"get_a"}, ExcludeTools: []string{"set.a"}}, []string{"s__get_a"}, `"set.a" matches no tool`},
	} {
		t.Run(name, func(t *testing.T) {
			catalog := catalogOf(t, tt.config, schemas)
			var got []string
			for _, tool := range catalog.Tools {
				got = append(got, tool.Name)
			}
			if !slices.Equal(got, tt.want) || !strings.Contains(catalog.Remarks, tt.note) || (tt.note == "") != (catalog.Remarks == "") {
				t.Errorf("got %q, with the remarks %q", got, catalog.Remarks)
			}
		})
	}
}

func TestNothingOfAResultIsLostOrDoubled(t *testing.T) {
	var picture bytes.Buffer
	if err := png.Encode(&picture, image.NewGray(image.Rect(0, 0, 1, 1))); err != nil {
		t.Fatal(err)
	}
	text := func(text string) mcp.Content { return &mcp.TextContent{Text: text} }
	for name, tt := range map[string]struct {
		content mcp.Content
		data    any
		want    string
		images  int
	}{
		"data beside a remark":        {text("2 rows"), object{"rows": 2.0}, "2 rows\n{\"rows\":2}$", 0},
		"data that the text repeats":  {text(`{ "rows": 2 }`), object{"rows": 2.0}, `{ "rows": 2 }$`, 0},
		"a text that the data wraps":  {text("hi"), object{"result": "hi"}, "hi$", 0},
		"an image, whatever its type": {&mcp.ImageContent{MIMEType: "image/jpeg", Data: picture.Bytes()}, nil, "of image/png]", 1},
		"an image that is cut short":  {&mcp.ImageContent{MIMEType: "image/png", Data: picture.Bytes()[:12]}, nil, "it is damaged", 0},
		"audio":                       {&mcp.AudioContent{MIMEType: "audio/wav", Data: []byte("RIFF")}, nil, "audio/wav, which cannot be shown", 0},
	} {
		t.Run(name, func(t *testing.T) {
			got := outputOf(&mcp.CallToolResult{Content: []mcp.Content{tt.content}, StructuredContent: tt.data})
			if !strings.Contains(got.GetText()+"$", tt.want) || len(got.GetImages()) != tt.images {
				t.Errorf("got %v", got)
			}
		})
	}
}
