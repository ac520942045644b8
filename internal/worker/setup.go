package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"

	"golang.org/x/sync/errgroup"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/workspace"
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
func (w *worker) setUp(life, work context.Context) error {
	if err := w.takeOver(work); err != nil {
		return err
	}
	w.keepRunning(func() error { return w.journal.Run(life) })
	afterInput := w.journal.Summary().InputsThrough
	w.keepRunning(func() error {
		return w.Gateway.Watch(life, afterInput, func(news *pb.WatchResponse) {
			if news.GetViewerArrived() {
				w.presenter.viewerArrived()
			}
			w.feed.receive(news.GetState(), news.GetInputs()...)
		})
	})

	if err := w.prepare(work); err != nil {
		return err
	}
	w.record(&pb.Entry{Kind: &pb.Entry_SetupPhaseEnded{SetupPhaseEnded: &pb.SetupPhaseEnded{}}})
	if err := w.journal.Flush(work); err != nil {
		return err
	}
	return w.reportSetupEnded(work)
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

func (w *worker) prepare(ctx context.Context) error {
	for _, program := range []string{"sh", "git"} {
		if _, err := exec.LookPath(program); err != nil {
			return failf(reasonImageUnsuitable, "the image has no %s on its PATH: use one with both sh and git", program)
		}
	}
	if err := w.fillWorkspace(ctx); err != nil {
		return err
	}
	site := Site{Config: w.config, Dir: w.Dir, StateDir: w.stateDir, Env: append(os.Environ(), w.workspace.Env()...), Blobs: w.Gateway.Blobs(w.stateDir)}
	site.Handoff = w.journal.Summary().Handoff
	w.explainHandoff()
	for _, script := range w.config.GetWorkspace().GetSetup() {
		if err := w.runSetupCommand(ctx, site, script); err != nil {
			return err
		}
	}
	agent, err := w.NewAgent(site)
	if err != nil {
		return failf(reasonInvalidSettings, "%v", err)
	}
	w.agent = agent
	return nil
}

func (w *worker) fillWorkspace(ctx context.Context) error {
	w.workspace = workspace.New(workspace.Options{
		Dir:      w.Dir,
		StateDir: filepath.Join(w.stateDir, "workspace"),
		Config:   w.config.GetWorkspace(),
		Blobs:    w.Gateway.Blobs(w.stateDir),
		Masker:   w.Masker,
		Warn:     func(text string) { w.record(transcript.Notice(text)) },
		Handoff:  w.journal.Summary().Handoff,
		InPlace:  w.InPlace,
	})
	checkpoint := cmp.Or(w.journal.Summary().Checkpoint, w.config.GetWorkspace().GetBaseCheckpoint())
	return workspaceError(w.workspace.Prepare(ctx, checkpoint, func(step workspace.Step) {
		if step.Done {
			w.endStep(&pb.SetupStep{Description: step.Description, Output: step.Output, Failed: step.Failed})
		} else {
			w.beginStep(step.Description)
		}
	}))
}

func (w *worker) runSetupCommand(ctx context.Context, site Site, script string) error {
	w.beginStep(script)
	kept, end := process.NewBuffer(setupOutputBytes, setupOutputBytes), process.NewBuffer(0, setupFailureBytes)
	lines := process.NewLines(w.Log.Output)
	masked := w.Masker.Writer(io.MultiWriter(lines, kept, end))
	result, err := process.Run(ctx, process.Command{Args: []string{"sh", "-c", script}, Dir: site.Dir, Env: site.Env, Stdout: masked})
	if err := errors.Join(err, masked.Close(), lines.Close()); err != nil {
		return failf(reasonSetupFailed, "a set-up command could not run: %v", err)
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
