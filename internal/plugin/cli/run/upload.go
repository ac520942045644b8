package run

import (
	"context"
	"os"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/handoff"
)

// Upload creates request.Run with the current folder's checkout, and tells the user what is sent.
func (r *Starter) Upload(ctx context.Context, request handoff.Request) (err error) {
	request.DryRun = r.DryRun() != output.DryRunNone
	if request.Files.Dir, err = os.Getwd(); err != nil {
		return err
	}
	meter := output.NewMeter(r.ErrOut, "Uploading")
	defer meter.Close()
	to := handoff.Destination{
		Gateway: r.Gateway, Progress: meter.Show,
		Planned: func(plan handoff.Plan) { output.Note(r.ErrOut, "%s", describe(plan, request.Conversation != nil)) },
		Created: func(run *v1.AgentRun) {
			output.Note(r.ErrOut, "Uploaded. Waiting for %s to set up; it goes on if you leave.", run.Name)
		},
	}
	if r.DryRun() != output.DryRunClient {
		if to.Cluster, err = r.Client(); err != nil {
			return err
		}
	}
	return handoff.Start(ctx, request, to)
}
