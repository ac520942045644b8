package mcpclient

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/model"
)

// maxSchemaBytes bounds what one tool adds to every request.
const maxSchemaBytes = 128 << 10

type object = map[string]any

var (
	// propertyName is Anthropic's rule, which is the strictest.
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	jsonTypes    = []any{"string", "number", "integer", "boolean", "array", "object", "null"}
	combiners    = []string{"oneOf", "anyOf", "allOf"}
)

// inputSchema is a tool's schema, mended of what would make a provider refuse every
// request. The server still checks the arguments against its own.
type inputSchema struct {
	encoded []byte
	parsed  jsonschema.Schema
	// originals holds the server's names of the properties that the model knows by another.
	originals map[string]string
}

// schemaOf says why, if a schema cannot be mended.
func schemaOf(given any) (*inputSchema, error) {
	s := &inputSchema{originals: map[string]string{}}
	root, _ := given.(object)
	schema := plainObject(root)
	err := s.mend(schema, schema)
	if err != nil {
		return nil, err
	}
	if s.encoded, err = json.Marshal(schema); len(s.encoded) > maxSchemaBytes {
		return nil, fmt.Errorf("its schema is over %d KiB", maxSchemaBytes>>10)
	}
	if err := errors.Join(err, json.Unmarshal(s.encoded, &s.parsed)); err != nil {
		return nil, fmt.Errorf("its schema is not valid: %w", err)
	}
	return s, nil
}

// plainObject returns one object with the properties of all that root combines or
// refers to, since providers take nothing else at the top.
func plainObject(root object) object {
	schema, properties := object{}, object{}
	parts := []any{root, lookUp(root, root["$ref"])}
	for _, keyword := range combiners {
		choices, _ := root[keyword].([]any)
		for _, choice := range choices {
			choice, _ := choice.(object)
			parts = append(parts, choice, lookUp(root, choice["$ref"]))
		}
	}
	for _, part := range slices.Backward(parts) {
		part, _ := part.(object)
		named, _ := part["properties"].(object)
		maps.Copy(properties, named)
	}
	target, _ := parts[1].(object)
	maps.Copy(schema, target)
	maps.Copy(schema, root)
	maps.DeleteFunc(schema, func(keyword string, _ any) bool {
		return slices.Contains(combiners, keyword) || slices.Contains([]string{"not", "enum", "$schema", "$ref"}, keyword)
	})
	schema["type"], schema["properties"] = "object", properties
	return schema
}

// lookUp returns what a $ref within root points to, or nil.
func lookUp(root object, ref any) any {
	text, _ := ref.(string)
	steps := strings.Split(text, "/")
	if steps[0] != "#" {
		return nil
	}
	var found any = root
	for _, step := range steps[1:] {
		within, _ := found.(object)
		found = within[strings.NewReplacer("~1", "/", "~0", "~").Replace(step)]
	}
	return found
}

// mend changes a schema, or a list of schemas, in place and at any depth.
func (s *inputSchema) mend(value any, root object) error {
	var inner []any
	switch schema := value.(type) {
	case []any:
		inner = schema
	case object:
		maps.DeleteFunc(schema, func(keyword string, value any) bool {
			return value == nil && keyword != "const" && keyword != "default"
		})
		if lookUp(root, schema["$ref"]) == nil {
			// No provider would find it either. Without it, the value may be anything.
			delete(schema, "$ref")
		}
		modernise(schema)
		s.renameProperties(schema)
		for _, keyword := range append([]string{"items", "prefixItems", "additionalProperties", "not", "if", "then", "else"}, combiners...) {
			inner = append(inner, schema[keyword])
		}
		for _, keyword := range []string{"properties", "patternProperties", "$defs", "definitions"} {
			named, _ := schema[keyword].(object)
			inner = slices.AppendSeq(inner, maps.Values(named))
		}
		if err := mendType(schema); err != nil {
			return err
		}
	}
	for _, schema := range inner {
		if err := s.mend(schema, root); err != nil {
			return err
		}
	}
	return nil
}

// modernise rewrites the keywords that older drafts of JSON Schema gave another form.
func modernise(schema object) {
	if _, isFlag := schema["required"].(bool); isFlag {
		delete(schema, "required")
	}
	if tuple, ok := schema["items"].([]any); ok {
		schema["prefixItems"], schema["items"] = tuple, object{}
	}
	for exclusive, bound := range map[string]string{"exclusiveMinimum": "minimum", "exclusiveMaximum": "maximum"} {
		if on, isFlag := schema[exclusive].(bool); on && schema[bound] != nil {
			schema[exclusive] = schema[bound]
			delete(schema, bound)
		} else if isFlag {
			delete(schema, exclusive)
		}
	}
}

func mendType(schema object) error {
	types, isList := schema["type"].([]any)
	if !isList && schema["type"] != nil {
		types = []any{schema["type"]}
	}
	for _, name := range types {
		if text, _ := name.(string); !slices.Contains(jsonTypes, any(text)) {
			return fmt.Errorf("its schema has the unknown type %v", name)
		}
	}
	// JSON Schema takes for granted that items may be anything, and OpenAI does not.
	if slices.Contains(types, "array") && schema["items"] == nil {
		schema["items"] = object{}
	}
	return nil
}

func (s *inputSchema) renameProperties(schema object) {
	properties, _ := schema["properties"].(object)
	required, _ := schema["required"].([]any)
	for _, name := range slices.Collect(maps.Keys(properties)) {
		if propertyName.MatchString(name) {
			continue
		}
		alias := FitName(name, model.MaxNameBytes)
		s.originals[alias], properties[alias] = name, properties[name]
		delete(properties, name)
		if i := slices.Index(required, any(name)); i >= 0 {
			required[i] = alias
		}
	}
}

// forServer returns a model's arguments with the names and types that the server expects.
func (s *inputSchema) forServer(arguments string) string {
	return string(s.restoreNames(tools.Coerce(json.RawMessage(arguments), &s.parsed)))
}

// restoreNames need not follow the schema, since an alias ends in a hash that no other key has.
func (s *inputSchema) restoreNames(value json.RawMessage) json.RawMessage {
	var fields map[string]json.RawMessage
	var items []json.RawMessage
	switch {
	case len(s.originals) == 0:
	case json.Unmarshal(value, &fields) == nil && fields != nil:
		restored := map[string]json.RawMessage{}
		for name, field := range fields {
			if original, ok := s.originals[name]; ok {
				name = original
			}
			restored[name] = s.restoreNames(field)
		}
		value, _ = json.Marshal(restored)
	case json.Unmarshal(value, &items) == nil && items != nil:
		for i, item := range items {
			items[i] = s.restoreNames(item)
		}
		value, _ = json.Marshal(items)
	}
	return value
}
