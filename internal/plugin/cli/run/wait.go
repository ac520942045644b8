package run

import (
	"context"
	"errors"
	"fmt"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/logs"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// The exit statuses of --wait. 1 is for the plugin's own errors.
const (
	exitError     = 2
	exitCancelled = 3
	exitTimeout   = 4
)

// lastWords is how long the transcript may lag behind the run's ending.
const lastWords = 15 * time.Second

// checkStart warns of a run that does not get going, and says nothing of one that does.
func (r *Starter) checkStart(ctx context.Context, run *v1.AgentRun) {
	cluster, err := r.Client()
	if err != nil {
		return
	}
	ctx, cancel := context.WithTimeout(ctx, steer.Patience)
	defer cancel()
	run, err = follow.Runs(cluster).One(ctx, run, func(run *v1.AgentRun) bool { return run.Status.Phase != "" })
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		output.Note(r.ErrOut, "Warning: no operator has taken the run up yet. It starts once one does: see kubectl agentrun doctor")
	case run.Status.Phase == v1.PhaseError:
		output.Note(r.ErrOut, "Warning: the run has failed: %s", display.Detail(run))
	case advice(run) != "":
		output.Note(r.ErrOut, "Warning: %s", advice(run))
	}
}

// advice says what a person must do before a run can go on, if anything.
func advice(run *v1.AgentRun) string {
	switch action := run.Status.BlockedAction; {
	case run.Status.Obstacle != nil:
		return fmt.Sprintf("%s is held up, and goes on by itself once this is mended: %s", run.Name, display.Detail(run))
	case action != nil && action.Kind == v1.BlockedOnApproval:
		return fmt.Sprintf("%s needs approval: kubectl agentrun approve -n %s %[1]s", run.Name, run.Namespace)
	case agentrun.HeldByBudget(&run.Status):
		return fmt.Sprintf("%s is paused: %s", run.Name, display.Detail(run))
	case action != nil:
		return fmt.Sprintf("%s needs an answer: kubectl agentrun send -n %s %[1]s TEXT", run.Name, run.Namespace)
	}
	return ""
}

// await prints a run's transcript, and ends as the run does. The ending comes from
// the API server, so it is known even to someone who may not read transcripts.
func (r *Starter) await(ctx context.Context, run *v1.AgentRun) error {
	cluster, err := r.Client()
	if err != nil {
		return err
	}
	output.Note(r.ErrOut, "agentrun.%s/%s created", v1.GroupVersion.Group, run.Name)
	ctx, cancel := context.WithCancel(ctx)
	printed := make(chan struct{})
	defer func() { cancel(); <-printed }()
	go func(run *v1.AgentRun) {
		defer close(printed)
		if err := r.printTranscript(ctx, run); err != nil && ctx.Err() == nil {
			output.Note(r.ErrOut, "Warning: waiting without the transcript: %v", err)
		}
	}(run)

	patient := ctx
	if r.timeout > 0 {
		var stop context.CancelFunc
		patient, stop = context.WithTimeoutCause(ctx, r.timeout, session.ExitError{
			Status: exitTimeout, Message: fmt.Sprintf("%s is not done after %s, and goes on", run.Name, r.timeout)})
		defer stop()
	}
	var advised string
	run, err = follow.Runs(cluster).One(patient, run, func(run *v1.AgentRun) bool {
		if text := advice(run); text != advised {
			if advised = text; text != "" {
				output.Note(r.ErrOut, "%s", text)
			}
		}
		return agentrun.Finished(run)
	})
	if err != nil {
		return err
	}
	select {
	case <-printed:
	case <-time.After(lastWords):
	}
	return r.conclude(run)
}

func (r *Starter) printTranscript(ctx context.Context, run *v1.AgentRun) error {
	gateway, err := r.Gateway(ctx)
	if err != nil {
		return err
	}
	printer := logs.Printer{Out: r.Out, ErrOut: r.ErrOut}
	if r.format.Name() != "" {
		// Standard output is for the run itself then.
		printer.Out = r.ErrOut
	}
	return printer.Print(ctx, gateway, &pb.ViewTranscriptRequest{Run: viewer.Reference(run), Follow: pb.ViewTranscriptRequest_FOLLOW_UNTIL_DONE})
}

func (r *Starter) conclude(run *v1.AgentRun) error {
	if r.format.Name() != "" {
		if err := r.format.Print(r.Out, run); err != nil {
			return err
		}
	}
	ending := fmt.Sprintf("%s ended with %s (%s): %s", run.Name, run.Status.Phase, run.Status.Reason, display.Detail(run))
	switch run.Status.Phase {
	case v1.PhaseSuccess:
		output.Note(r.ErrOut, "%s", ending)
		return nil
	case v1.PhaseCancelled:
		return session.ExitError{Status: exitCancelled, Message: ending}
	case v1.PhaseError, v1.PhasePending, v1.PhaseInProgress, v1.PhaseWaitingForEvents, v1.PhaseBlocked:
	}
	return session.ExitError{Status: exitError, Message: ending}
}
