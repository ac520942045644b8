package worker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/system/process"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// The transcript keeps this much of the start, and of the end, of a set-up
	// command's output.
	setupOutputBytes = 16 << 10
	// setupFailureBytes is how much of it a failure's message quotes.
	setupFailureBytes = 2 << 10

	localPromptCallID = "local-prompt"
)

// setUp takes the run over, readies its workspace and agent, and tells the run.
func (w *worker) setUp(executionCtx, agentCtx context.Context) error {
	if w.Warm {
		if err := w.warmUp(executionCtx, agentCtx); err != nil {
			return err
		}
	}
	w.keepRunning(func() error { return w.reporter.run(executionCtx) })
	if err := w.takeOver(agentCtx); err != nil {
		return err
	}
	w.keepRunning(func() error { return w.journal.Run(executionCtx) })
	afterInput := w.journal.Summary().InputsThrough
	w.keepRunning(func() error {
		return w.Gateway.Watch(executionCtx, afterInput, func(news *pb.WatchResponse) {
			if news.GetViewerArrived() {
				w.presenter.viewerArrived()
			}
			w.feed.receive(news.GetState(), news.GetInputs()...)
		})
	})

	if !w.Warm {
		if err := w.joinContainers(executionCtx, agentCtx); err != nil {
			return err
		}
	}
	if err := w.prepare(agentCtx); err != nil {
		return err
	}
	// A pod that is brought back for a shell has no turn that would place them.
	if err := w.placeFiles(agentCtx); err != nil {
		return err
	}
	w.explainLoss()
	w.record(&pb.Entry{Kind: &pb.Entry_SetupPhaseEnded{SetupPhaseEnded: &pb.SetupPhaseEnded{}}})
	if err := w.journal.Flush(agentCtx); err != nil {
		return err
	}
	return w.reportSetupEnded(agentCtx)
}

func (w *worker) joinContainers(executionCtx, agentCtx context.Context) error {
	if err := w.relayProxy(executionCtx); err != nil {
		return err
	}
	if err := w.connect(executionCtx, agentCtx); err != nil {
		return err
	}
	w.reporter.containersUp.Store(true)
	return nil
}

func (w *worker) takeOver(ctx context.Context) error {
	group, groupCtx := errgroup.WithContext(ctx)
	group.Go(func() error { return w.journal.Read(groupCtx) })
	group.Go(func() (err error) {
		w.config, err = w.Gateway.GetConfig(groupCtx)
		return err
	})
	if err := group.Wait(); err != nil {
		return err
	}
	return w.journal.Claim(ctx, &pb.ExecutionStarted{Number: w.config.GetExecution(), PodName: w.config.GetPodName()})
}

func (w *worker) fillAndInstall(ctx context.Context) error {
	prepared, err := w.fillWorkspace(ctx)
	if err != nil {
		return err
	}
	w.explainHandoff(prepared.SnapshotDir)
	return w.install(ctx, prepared.Install.Message)
}

func (w *worker) prepare(ctx context.Context) error {
	fill := w.fillAndInstall
	if w.Warm {
		fill = w.catchUp
	}
	if err := fill(ctx); err != nil {
		return err
	}
	for _, script := range w.config.GetWorkspace().GetSetup() {
		if err := w.runSetupCommand(ctx, script); err != nil {
			return err
		}
	}
	if err := w.restoreOverlay(ctx); err != nil {
		return err
	}
	agent, err := w.NewAgent(ctx, Site{Config: w.config, Sandboxes: w.sandboxes, Blobs: w.Gateway.Blobs(w.StateDir)})
	if err != nil {
		return failUnlessLost(err, reasonInvalidSettings, "%v")
	}
	w.agent = agent
	return nil
}

func (w *worker) runSetupCommand(ctx context.Context, script string) error {
	w.beginStep(script)
	kept, end := process.NewBuffer(setupOutputBytes, setupOutputBytes), process.NewBuffer(0, setupFailureBytes)
	lines := process.NewLines(w.Log.Output)
	result, err := w.sandboxes.Agent.Run(ctx, process.Command{Args: []string{"sh", "-c", script}, Stdout: io.MultiWriter(lines, kept, end)})
	if err := errors.Join(err, lines.Close()); err != nil {
		return failUnlessLost(err, reasonSetupFailed, "a set-up command could not run: %v")
	}
	w.endStep(&pb.SetupStep{Description: script, Output: kept.String(), Failed: !result.Succeeded()})
	if !result.Succeeded() {
		return failf(reasonSetupFailed, "the set-up command `%s` %s\n%s",
			plaintext.Shorten(w.Masker.Mask(script), maxActivityBytes), result, strings.TrimSpace(end.String()))
	}
	return nil
}

func (w *worker) beginStep(description string) {
	w.Log.Printf("set-up: %s", description)
	w.reporter.setActivity("set-up: " + description)
}

func (w *worker) endStep(step *pb.SetupStep) {
	w.reporter.setActivity("")
	w.record(&pb.Entry{Kind: &pb.Entry_SetupStep{SetupStep: step}})
}

func (w *worker) reportSetupEnded(ctx context.Context) error {
	hasPrompt := strings.TrimSpace(w.Prompt) != ""
	if hasPrompt {
		prompt := &pb.SendRequest{CallId: localPromptCallID, Text: plaintext.Valid(w.Masker.Mask(w.Prompt))}
		if _, err := w.Gateway.Send(ctx, prompt); err != nil {
			return fmt.Errorf("delivering --prompt: %w", err)
		}
	}

	w.reporter.endWork()
	state, err := w.reporter.report(ctx, &pb.ReportRequest{
		Event:       &pb.ReportRequest_SetupEnded_{SetupEnded: &pb.ReportRequest_SetupEnded{}},
		LeaveIfIdle: w.IdleOnComplete == 0,
	})
	switch {
	case err != nil:
		return err
	case state.GetMode() == pb.RunState_MODE_TURN:
		w.takenTurn = state.GetTurn()
	case state.GetMode() != pb.RunState_MODE_EXIT && !w.SkipInitialTurn && !hasPrompt:
		return failf(reasonNoInput, "the worker was started without --skip-initial-turn, but the run has no input for a turn")
	}
	return nil
}
