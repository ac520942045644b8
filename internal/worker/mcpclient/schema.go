package mcpclient

import (
	"encoding/json"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// schemaOf mends what would make a provider refuse every request. The server still
// checks the arguments against its own schema.
func schemaOf(tool *mcp.Tool) string {
	refused := []string{"type", "oneOf", "anyOf", "allOf", "not", "enum", "$schema"}
	schema := map[string]any{"type": "object", "properties": struct{}{}}
	given, _ := tool.InputSchema.(map[string]any)
	for keyword, value := range given {
		if value != nil && !slices.Contains(refused, keyword) {
			schema[keyword] = value
		}
	}
	addItems(schema)
	encoded, _ := json.Marshal(schema)
	return string(encoded)
}

// addItems says of each array, at any depth, that its items may be anything, unless
// the schema says otherwise. JSON Schema takes that for granted, and OpenAI does not.
func addItems(value any) {
	if list, ok := value.([]any); ok {
		for _, schema := range list {
			addItems(schema)
		}
	}
	schema, _ := value.(map[string]any)
	types, _ := schema["type"].([]any)
	if (schema["type"] == "array" || slices.Contains(types, "array")) && schema["items"] == nil {
		schema["items"] = struct{}{}
	}
	for _, keyword := range []string{"items", "prefixItems", "additionalProperties", "oneOf", "anyOf", "allOf"} {
		if inner := schema[keyword]; inner != nil {
			addItems(inner)
		}
	}
	for _, keyword := range []string{"properties", "$defs", "definitions"} {
		named, _ := schema[keyword].(map[string]any)
		for _, inner := range named {
			addItems(inner)
		}
	}
}
