package agentrun

import (
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/outputschema"
)

// OutputSchema returns the JSON Schema of a run's output, or nothing.
func OutputSchema(run *v1.AgentRun) string {
	if run.Spec.OutputSchema == nil {
		return ""
	}
	return string(run.Spec.OutputSchema.Raw)
}

// CheckOutputSchema says what is wrong with a run's spec.outputSchema, if anything.
func CheckOutputSchema(run *v1.AgentRun) error {
	if _, err := outputschema.Compile(OutputSchema(run)); err != nil {
		return fmt.Errorf("spec.outputSchema: %w", err)
	}
	return nil
}
