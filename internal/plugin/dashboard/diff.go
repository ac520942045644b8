package dashboard

import (
	"context"
	"errors"
	"io"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/plugin/dashboard/diff"
	"agentrun.dev/agentrun/internal/workspace/changes"
)

// diffPause is the least time between two readings, each of which unpacks all of a run's files.
const diffPause = 5 * time.Second

type diffTab struct {
	Run  runView
	Diff *diff.Diff
	Lost error

	// checkpoint is that of Diff, and sent what the browser has.
	checkpoint string
	sent       *diff.Diff
	reading    bool
	readAt     time.Time
}

func newDiffTab(ctx context.Context, v *visit, _ *v1.AgentRun) tab {
	t := &diffTab{}
	return func(run runView) content {
		checkpoint := agentrun.LatestCheckpoint(run.AgentRun)
		if stale := t.Diff == nil || checkpoint != t.checkpoint; stale && !t.reading && run.now.Sub(t.readAt) >= diffPause {
			t.reading = true
			go func() {
				read, err := v.readDiff(ctx, run.AgentRun)
				v.tell(ctx, func() {
					if t.reading, t.readAt, t.Lost = false, time.Now(), err; err == nil {
						t.Diff, t.checkpoint = read, checkpoint
					}
				})
			}()
		}
		t.Run = run
		c := content{Section: "diff", Body: render("diff", t)}
		if t.Diff != t.sent {
			c.patches, t.sent = []patch{{Target: "files-" + string(run.UID), HTML: render("files", t.Diff)}}, t.Diff
		}
		return c
	}
}

func (v *visit) readDiff(ctx context.Context, run *v1.AgentRun) (read *diff.Diff, err error) {
	if agentrun.LatestCheckpoint(run) == "" {
		return &diff.Diff{}, nil
	}
	files, err := v.fetchFiles(ctx, run)
	if err != nil {
		return nil, err
	}
	printed, out := io.Pipe()
	var git errgroup.Group
	git.Go(func() error { defer out.Close(); return changes.Diff(ctx, files.Parts, out) })
	read, err = diff.Read(printed)
	return read, errors.Join(err, git.Wait(), files.Close())
}
