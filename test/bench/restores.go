package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	v1 "agentrun.dev/agentrun/api/v1"
)

// measureRestores watches the manager's memory while many children fetch their parent's files.
func measureRestores(ctx context.Context, b *bench) ([]row, error) {
	const (
		megabytes = 50
		lookEvery = 500 * time.Millisecond
	)
	children := scaled(40)
	parent, err := b.startWaiting(ctx, b.newScript("parent", fmt.Sprintf(`case $AGENTRUN_PARENT/$AGENTRUN_TURN in
		/1) head -c %d000000 /dev/urandom >data; cksum data >sum; agentrun wait ;;
		/2) agentrun spawn $(seq -f 'c%%g go' %d); agentrun wait --until all_children ;;
		*) cksum data | cmp - sum ;;
		esac`, megabytes, children), nil))
	if err != nil {
		return nil, err
	}
	resident := func() (float64, error) {
		now, err := b.managerMetrics(ctx)
		return now.value("process_resident_memory_bytes") / mebibyte, err
	}
	before, err := resident()
	if err := errors.Join(err, b.Create(ctx, &v1.AgentMessage{ObjectMeta: b.meta("spawn"), Spec: v1.AgentMessageSpec{Run: parent.Name, Text: "Spawn."}})); err != nil {
		return nil, err
	}

	restoring, stop := context.WithCancel(ctx)
	var watching errgroup.Group
	meanwhile := row{what: fmt.Sprintf("the manager's resident memory while %d children restore %d MB each", children, megabytes), unit: "MiB", target: noTarget}
	watching.Go(func() error {
		for ; restoring.Err() == nil; time.Sleep(lookEvery) {
			now, err := resident()
			if err != nil {
				return err
			}
			meanwhile.measured = append(meanwhile.measured, now)
		}
		return nil
	})
	done, err := b.awaitRun(ctx, parent.Name, succeeded)
	stop()
	if err := errors.Join(err, watching.Wait()); err != nil {
		return nil, err
	}
	if done.Status.TreePhase != v1.PhaseSuccess || len(done.Status.Children) != children {
		return nil, fmt.Errorf("%s children are done, as %s", done.Status.ChildrenDone, done.Status.TreePhase)
	}
	return []row{meanwhile, figure("the same, before", "MiB", before)}, nil
}
