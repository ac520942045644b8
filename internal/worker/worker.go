// Package worker carries out one execution of a run: it sets the workspace up,
// gives each turn that is due to the agent, and leaves when it is told to.
package worker

import (
	"context"
	"errors"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/grace"
	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/gitproxy"
	"agentrun.dev/agentrun/internal/worker/journal"
	"agentrun.dev/agentrun/internal/worker/podlog"
	"agentrun.dev/agentrun/internal/workspace"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Options configure an execution.
type Options struct {
	Gateway *client.Client
	// Connect returns the other containers, once they have started.
	Connect func(context.Context) (Sandboxes, error)
	// Dir is the workspace, as the sandbox sees it. StateDir is the worker's alone.
	Dir, StateDir  string
	IdleOnComplete time.Duration
	// SkipInitialTurn says that the run may have no turn due.
	SkipInitialTurn bool
	// Warm says that the worker prepares first, and then waits for a run to take its pod.
	Warm bool
	// Prompt, unless blank, is sent to the run as its prompt.
	Prompt string
	// Grace is the time for a last checkpoint and report, once Run's context ends.
	Grace time.Duration
	// NewAgent is called once the workspace is ready.
	NewAgent func(context.Context, Site) (agent.Agent, error)
	Masker   *secret.Masker
	Log      *podlog.Log
}

// Site is where an agent works.
type Site struct {
	Config    *pb.WorkerConfig
	Sandboxes Sandboxes
	// Blobs stores bytes for the run's tree.
	Blobs workspace.Blobs
}

type worker struct {
	Options
	journal   *journal.Journal
	feed      *feed
	reporter  *reporter
	presenter *presenter

	// end ends the execution at once, from any goroutine. The first cause wins.
	end        context.CancelCauseFunc
	background sync.WaitGroup

	// lacksRun is set until a run takes a warm worker. It has no transcript then, and nobody to report to.
	lacksRun bool
	// preparedWith is the configuration that such a worker had until then.
	preparedWith *pb.WorkerConfig

	// These are filled in by setUp.
	config       *pb.WorkerConfig
	sandboxes    Sandboxes
	repositories remote.Repositories
	// git is nil without repositories, and pushApprovals unless pushes need them.
	git           *gitproxy.Proxy
	pushApprovals *gitproxy.Approvals
	agent         agent.Agent

	// filesMu is held from taking a checkpoint until it is recorded, or given to children.
	// A later one must not overtake it, or the manager could free it meanwhile.
	filesMu sync.Mutex
	// excess says what the last checkpoint left out because the workspace was too large.
	excess string

	// takenTurn is the latest turn that the run knows this worker to have taken up.
	takenTurn int32
	// entriesPlaced counts the transcript's entries whose attached files the agent has.
	entriesPlaced int
	// sessionTrouble is why a session was last not saved, which the transcript says once.
	sessionTrouble string
}

// Run carries out an execution. When ctx ends, as on SIGTERM, it saves what it
// can and says goodbye. It returns nil unless the execution failed.
func Run(ctx context.Context, options Options) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	graceCtx, cancel := grace.Outlive(ctx, options.Grace, errGraceOver)
	defer cancel()
	executionCtx, end := context.WithCancelCause(graceCtx)

	w := &worker{Options: options, end: end, lacksRun: options.Warm}
	w.journal = journal.New(options.Gateway, w.logEntry)
	// A turn that the run stops ends as on a signal, with its files stored.
	w.feed = newFeed(options.Log, func() { end(errOver) }, stop)
	w.reporter = newReporter(options, w.journal, w.feed)
	w.presenter = newPresenter(options)

	end(w.execute(executionCtx, ctx))
	if w.agent != nil {
		if err := w.agent.Close(); err != nil {
			w.Log.Printf("stopping the agent: %v", err)
		}
	}
	if w.git != nil {
		_ = w.git.Close()
	}
	w.background.Wait()
	return w.conclude(graceCtx, context.Cause(executionCtx))
}

// execute returns why the execution ended. The agent works until signalCtx ends,
// while what was done is stored and reported until executionCtx ends.
func (w *worker) execute(executionCtx, signalCtx context.Context) error {
	agentCtx, cancel := context.WithCancelCause(executionCtx)
	defer cancel(nil)
	defer context.AfterFunc(signalCtx, func() { cancel(errTerminated) })()

	w.keepRunning(func() error { return w.presenter.run(executionCtx) })
	err := w.setUp(executionCtx, agentCtx)
	if err == nil {
		err = w.follow(executionCtx, agentCtx)
	}
	if errors.Is(context.Cause(agentCtx), errTerminated) && executionCtx.Err() == nil {
		if w.lacksRun {
			return errNotReleased
		}
		return w.terminate(executionCtx)
	}
	// What led up to a failure belongs in the transcript, if it can still be stored.
	_ = w.journal.Flush(agentCtx)
	return err
}

// keepRunning starts a task without which the execution cannot go on.
func (w *worker) keepRunning(task func() error) {
	w.background.Go(func() { w.end(task()) })
}
