package worker

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/outputschema"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/agent"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// finishWithOutput is finish for a run with an output schema. A success needs an output that matches.
func (t *turn) finishWithOutput(ctx context.Context, use *pb.ToolUse, args tools.FinishWithOutputArgs) (agent.Outcome, error) {
	outcome, err := t.finish(ctx, use, args.FinishTaskArgs)
	finished := outcome.Ending.GetFinished()
	if err != nil || !finished.GetSuccess() {
		return outcome, err
	}
	schema, err := outputschema.Compile(t.worker.config.GetOutputSchema())
	if err != nil {
		return agent.Outcome{}, failf(reasonInvalidSettings, "spec.outputSchema: %v", err)
	}
	if finished.Output, err = schema.Check(args.Output); err != nil {
		return agent.Outcome{}, toolError(err.Error())
	}
	return outcome, nil
}
