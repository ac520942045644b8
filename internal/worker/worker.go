// Package worker carries out one execution of a run: it sets the workspace up,
// gives each turn that is due to the agent, and leaves when it is told to.
package worker

import (
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/journal"
	"agentrun.dev/agentrun/internal/worker/podlog"
	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// exitPause lets a child's ending wake its parent before the container's teardown
// begins, with which that would compete for the CPUs of a small node.
const exitPause = 50 * time.Millisecond

// Options configure an execution.
type Options struct {
	Gateway *client.Client
	// Dir is the workspace.
	Dir string
	// InPlace says that Dir is a user's own folder, which is neither filled nor checkpointed.
	InPlace        bool
	IdleOnComplete time.Duration
	// SkipInitialTurn says that the run may have no turn due.
	SkipInitialTurn bool
	// Prompt, unless blank, is sent to the run as its prompt.
	Prompt string
	// Grace is the time for a last checkpoint and report, once Run's context ends.
	Grace time.Duration
	// NewAgent is called once the workspace is ready.
	NewAgent func(Site) (agent.Agent, error)
	Masker   *secret.Masker
	Log      *podlog.Log
}

// Site is where an agent works.
type Site struct {
	Config *pb.WorkerConfig
	// Dir is the workspace, and StateDir a private folder outside it.
	Dir, StateDir string
	// Env is the environment for the agent's processes.
	Env []string
	// Blobs stores bytes for the run's tree.
	Blobs workspace.Blobs
	// Handoff is nil unless the run took over a conversation. Its blobs are among Blobs.
	Handoff *pb.Handoff
}

type worker struct {
	Options
	stateDir  string
	journal   *journal.Journal
	feed      *feed
	reporter  *reporter
	presenter *presenter

	// end ends the execution at once, from any goroutine. The first cause wins.
	end        context.CancelCauseFunc
	background sync.WaitGroup

	// These are filled in by setUp.
	config    *pb.WorkerConfig
	workspace *workspace.Workspace
	agent     agent.Agent

	// takenTurn is the latest turn that the run knows this worker to have taken up.
	takenTurn int32
	// sessionTrouble is why a session was last not saved, which the transcript says once.
	sessionTrouble string
}

// Run carries out an execution. When ctx ends, as on SIGTERM, it saves what it
// can and says goodbye. It returns nil unless the execution failed.
func Run(ctx context.Context, options Options) error {
	// A hidden name outlives an agent's "rm -rf /tmp/*".
	stateDir, err := os.MkdirTemp("", ".agentrun-")
	if err != nil {
		return fmt.Errorf("the worker needs a writable folder for temporary files: %w", err)
	}
	defer os.RemoveAll(stateDir)

	grace, cancel := outlive(ctx, options.Grace)
	defer cancel()
	life, end := context.WithCancelCause(grace)

	w := &worker{Options: options, stateDir: stateDir, end: end}
	w.journal = journal.New(options.Gateway, w.logEntry)
	w.feed = newFeed(options.Log, func() { end(errOver) })
	w.reporter = newReporter(options, w.journal, w.feed)
	w.presenter = newPresenter(options)

	end(w.execute(life, ctx))
	if w.agent != nil {
		if err := w.agent.Close(); err != nil {
			w.Log.Printf("stopping the agent: %v", err)
		}
	}
	w.background.Wait()
	if w.config.GetParentName() != "" && errors.Is(context.Cause(life), errOver) {
		time.Sleep(exitPause)
	}
	return w.conclude(grace, context.Cause(life))
}

// execute returns why the execution ended. The agent works until terminated ends,
// while what was done is stored and reported until life ends.
func (w *worker) execute(life, terminated context.Context) error {
	work, cancel := context.WithCancelCause(life)
	defer cancel(nil)
	defer context.AfterFunc(terminated, func() { cancel(errTerminated) })()

	w.keepRunning(func() error { return w.reporter.run(life) })
	w.keepRunning(func() error { return w.presenter.run(life) })
	err := w.setUp(life, work)
	if err == nil {
		err = w.follow(life, work)
	}
	if errors.Is(context.Cause(work), errTerminated) && life.Err() == nil {
		return w.terminate(life)
	}
	// What led up to a failure belongs in the transcript, if it can still be stored.
	_ = w.journal.Flush(work)
	return err
}

// keepRunning starts a task without which the execution cannot go on.
func (w *worker) keepRunning(task func() error) {
	w.background.Go(func() { w.end(task()) })
}

// outlive returns a context that ends some time after ctx does.
func outlive(ctx context.Context, by time.Duration) (context.Context, context.CancelFunc) {
	longer, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(by, func() { cancel(errGraceOver) }) })
	return longer, func() {
		stop()
		cancel(nil)
	}
}
