// Package tools defines the orchestration tools that every kind of agent gets,
// and how any tool's arguments are described and decoded.
package tools

import (
	"encoding/json"
	"fmt"
	"reflect"
	"slices"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"
)

// Definition describes a tool to a model.
type Definition struct {
	Name        string
	Description string
	// Schema is the JSON Schema of the arguments, always of an object.
	Schema json.RawMessage
}

// Define describes a tool whose arguments are the struct T. A field is required
// unless its json tag says omitempty, and its jsonschema tag describes it.
// Define panics if JSON cannot express T.
func Define[T any](name, description string) Definition {
	schema, err := json.Marshal(schemaOf[T]().Schema())
	if err != nil {
		panic(fmt.Sprintf("tool %s: %v", name, err))
	}
	return Definition{Name: name, Description: description, Schema: schema}
}

// schemas holds each type's *jsonschema.Resolved, which costs far more than a check against it.
var schemas sync.Map

func schemaOf[T any]() *jsonschema.Resolved {
	if known, ok := schemas.Load(reflect.TypeFor[T]()); ok {
		return known.(*jsonschema.Resolved)
	}
	schema, err := jsonschema.For[T](&jsonschema.ForOptions{
		TypeSchemas: map[reflect.Type]*jsonschema.Schema{
			reflect.TypeFor[json.RawMessage](): {},
			reflect.TypeFor[Until]():           {Type: "string", Enum: []any{string(UntilAny), string(UntilAllChildren)}},
		},
	})
	if err != nil {
		panic(err)
	}
	dropNullTypes(schema)
	resolved, err := schema.Resolve(nil)
	if err != nil {
		panic(err)
	}
	schemas.Store(reflect.TypeFor[T](), resolved)
	return resolved
}

// dropNullTypes leaves one type per value, since some servers refuse a list.
func dropNullTypes(schema *jsonschema.Schema) {
	if schema == nil {
		return
	}
	if i := slices.Index(schema.Types, "null"); i >= 0 && len(schema.Types) == 2 {
		schema.Type, schema.Types = schema.Types[1-i], nil
	}
	dropNullTypes(schema.Items)
	for _, property := range schema.Properties {
		dropNullTypes(property)
	}
}
