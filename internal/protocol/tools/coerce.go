package tools

import (
	"bytes"
	"encoding/json"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"
)

// Coerce gives each value in a JSON document the type that the schema asks for, where
// it can mean only one thing, as "30" or 30.0 for an integer. Models write those, and
// so do servers that parse a call out of plain text. All else stays as it is.
func Coerce(value json.RawMessage, schema *jsonschema.Schema) json.RawMessage {
	if schema == nil || !json.Valid(value) {
		return value
	}
	wanted := onlyType(schema)
	literal := string(bytes.TrimSpace(value))
	var text string
	if wanted != "string" && literal[0] == '"' && json.Unmarshal(value, &text) == nil {
		literal = strings.TrimSpace(text)
	}
	number, err := strconv.ParseFloat(literal, 64)
	isNumber := err == nil && json.Valid([]byte(literal))

	switch {
	case wanted == "string" && (isNumber || literal == "true" || literal == "false"):
		return json.RawMessage(strconv.Quote(literal))
	case wanted == "boolean" && slices.Contains([]string{"true", "false"}, strings.ToLower(literal)):
		return json.RawMessage(strings.ToLower(literal))
	case wanted == "number" && isNumber, wanted == "integer" && isNumber && !strings.ContainsAny(literal, ".eE"):
		return json.RawMessage(literal)
	case wanted == "integer" && isNumber && number == math.Trunc(number) && math.Abs(number) < 1<<53:
		return strconv.AppendInt(nil, int64(number), 10)
	case wanted == "array":
		var items []json.RawMessage
		if json.Unmarshal([]byte(literal), &items) == nil && items != nil {
			for i, item := range items {
				items[i] = Coerce(item, schema.Items)
			}
			value, _ = json.Marshal(items)
		}
	case wanted == "object":
		var fields map[string]json.RawMessage
		if json.Unmarshal([]byte(literal), &fields) == nil && fields != nil {
			for name, field := range fields {
				fields[name] = Coerce(field, schema.Properties[name])
			}
			value, _ = json.Marshal(fields)
		}
	}
	return value
}

// onlyType returns the one type that a schema allows apart from null, or nothing.
func onlyType(schema *jsonschema.Schema) string {
	types := append([]string{schema.Type}, schema.Types...)
	for _, choice := range schema.AnyOf {
		if choice == nil || choice.Type == "" {
			return ""
		}
		types = append(types, choice.Type)
	}
	types = slices.DeleteFunc(types, func(name string) bool { return name == "" || name == "null" })
	if len(types) != 1 {
		return ""
	}
	return types[0]
}
