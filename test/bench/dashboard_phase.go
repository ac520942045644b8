package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"math"
	"os/exec"
	"strings"
	"time"

	"github.com/chromedp/chromedp"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/steer"
)

// measureDashboardPhase cancels runs, and times each change until the list has painted it and kubectl has printed it.
func measureDashboardPhase(ctx context.Context, b *bench) ([]row, error) {
	const changes, frame = 30, time.Second / 60
	runs := make([]*v1.AgentRun, changes)
	for i := range runs {
		runs[i] = b.podless(fmt.Sprint("run-", i))
		if err := b.Create(ctx, runs[i]); err != nil {
			return nil, err
		}
	}
	if err := b.awaitSeen(ctx); err != nil {
		return nil, err
	}
	printed, err := b.watchCancels(ctx, changes)
	if err != nil {
		return nil, err
	}
	tab, err := b.openDashboard(ctx)
	if err != nil {
		return nil, err
	}
	r := row{what: "dashboard, a phase change is painted", baseline: "kubectl get -w", unit: "ms"}
	for _, run := range runs {
		selector := fmt.Sprintf(`[data-run=%q] [data-phase=Cancelled]`, run.Name)
		if err := chromedp.Do(tab.ctx, chromedp.Evaluate[chromedp.Void](fmt.Sprintf("void (window.change = painted(%q))", selector))); err != nil {
			return nil, err
		}
		time.Sleep(2 * paintPause)
		start := time.Now()
		if err := steer.Cancel(ctx, b, run, v1.CancelSelf); err != nil {
			return nil, err
		}
		at, watching := <-printed
		if !watching {
			return nil, errors.New("kubectl get -w ended")
		}
		sinceEpoch, err := tab.milliseconds("change.then((at) => Date.now() - (performance.now() - at))")
		if err != nil {
			return nil, err
		}
		r.floor = append(r.floor, milliseconds(at.Sub(start)))
		r.measured = append(r.measured, milliseconds(time.Unix(0, 0).Add(sinceEpoch).Sub(start)))
	}
	// The target is one and a half times the baseline, plus a frame.
	r.target = math.Floor(100*(1.5+milliseconds(frame)/r.floor.percentile(50))) / 100
	return []row{r}, nil
}

// watchCancels returns once kubectl has listed so many runs, and then tells when it prints one as Cancelled.
func (b *bench) watchCancels(ctx context.Context, runs int) (<-chan time.Time, error) {
	watch := exec.CommandContext(ctx, "kubectl", "--namespace", b.namespace, "get", "agentruns", "--watch", "--no-headers")
	out, err := watch.StdoutPipe()
	if err := errors.Join(err, watch.Start()); err != nil {
		return nil, err
	}
	lines, printed := bufio.NewScanner(out), make(chan time.Time, runs)
	for range runs {
		lines.Scan()
	}
	go func() {
		defer close(printed)
		for told := map[string]bool{}; lines.Scan(); {
			if name, rest, _ := strings.Cut(lines.Text(), " "); strings.Contains(rest, string(v1.PhaseCancelled)) && !told[name] {
				told[name] = true
				printed <- time.Now()
			}
		}
		_ = watch.Wait()
	}()
	return printed, nil
}
