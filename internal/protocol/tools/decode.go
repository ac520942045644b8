package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"strings"
)

// Decode checks a call's arguments against the schema of T, and returns them.
// Its errors are written for the model that made the call.
func Decode[T any](arguments string) (T, error) {
	var decoded T
	// Models send nothing at all for a tool whose arguments are all optional.
	data := []byte(cmp.Or(strings.TrimSpace(arguments), "{}"))
	schema := schemaOf[T]()
	data = Coerce(data, schema.Schema())

	var fields map[string]any
	if err := json.Unmarshal(data, &fields); err != nil {
		return decoded, fmt.Errorf("the arguments must be one JSON object: %w", err)
	}
	// They also send null for an argument that they mean to leave out.
	maps.DeleteFunc(fields, func(_ string, value any) bool { return value == nil })

	err := schema.Validate(fields)
	if err == nil {
		err = json.Unmarshal(data, &decoded)
	}
	if err != nil {
		return decoded, fmt.Errorf("invalid arguments: %s (this tool takes: %s)",
			strings.TrimPrefix(err.Error(), "validating root: "), strings.Join(schema.Schema().PropertyOrder, ", "))
	}
	return decoded, nil
}
