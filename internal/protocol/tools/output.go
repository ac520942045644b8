package tools

import (
	"encoding/json"
	"slices"

	"agentrun.dev/agentrun/internal/protocol/outputschema"
)

// FinishWithOutputArgs are the arguments of finish_task in a run that has an output schema.
type FinishWithOutputArgs struct {
	FinishTaskArgs
	Output json.RawMessage `json:"output,omitempty"`
}

// WithOutput returns definitions in which finish_task takes an output of this schema. An
// empty schema changes nothing, nor does an invalid one, with which no run starts.
func WithOutput(definitions []Definition, schemaText string) []Definition {
	i := slices.IndexFunc(definitions, func(tool Definition) bool { return tool.Name == FinishTask })
	schema, _ := outputschema.Compile(schemaText)
	if i < 0 || schema == nil {
		return definitions
	}
	var arguments struct {
		Type                 string                     `json:"type"`
		Properties           map[string]json.RawMessage `json:"properties"`
		Required             []string                   `json:"required"`
		AdditionalProperties bool                       `json:"additionalProperties"`
	}
	// Both were encoded here, or decoded by Compile, so neither step can fail.
	_ = json.Unmarshal(definitions[i].Schema, &arguments)
	arguments.Properties["output"], _ = schema.Nested("/properties/output")
	definitions = slices.Clone(definitions)
	definitions[i].Schema, _ = json.Marshal(arguments)
	definitions[i].Description += " A program reads this run's result, so the run succeeds only if you call this with an `output` that matches its schema."
	return definitions
}
