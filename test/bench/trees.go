package main

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

// treeCost is what one child costs, in milliseconds.
type treeCost struct {
	elapsed samples
	cpu     cpu
}

func measureTrees(ctx context.Context, f *fleet) ([]row, error) {
	const depth = 30
	width := scaled(1000)
	small, err := f.costPerChild(ctx, "small", 20, 10, fmt.Sprint(orderSpawn, " 10 ", orderFinish))
	if err != nil {
		return nil, err
	}
	wide, err := f.costPerChild(ctx, "wide", 3, width, fmt.Sprint(orderSpawn, " ", width, " ", orderFinish))
	if err != nil {
		return nil, err
	}
	deep, err := f.costPerChild(ctx, "deep", 3, depth, strings.Repeat(orderSpawn+" 1 ", depth)+orderFinish)
	if err != nil {
		return nil, err
	}
	const baseline = "10 children"
	return []row{
		{what: fmt.Sprintf("time per child, %d children", width), unit: "ms", measured: wide.elapsed, baseline: baseline, floor: small.elapsed, target: 2},
		{what: "the manager's CPU per child", unit: "ms", measured: samples{wide.cpu.manager}, baseline: baseline, floor: samples{small.cpu.manager}, target: 2},
		{what: "the API server's", unit: "ms", measured: samples{wide.cpu.apiServer}, baseline: baseline, floor: samples{small.cpu.apiServer}, target: 2},
		{what: fmt.Sprintf("the manager's CPU per child, a chain of %d", depth), unit: "ms", measured: samples{deep.cpu.manager}, baseline: baseline, floor: samples{small.cpu.manager}, target: noTarget},
	}, nil
}

// costPerChild runs trees one after another. Each is timed from its root's first turn to its second.
func (f *fleet) costPerChild(ctx context.Context, name string, trees, children int, order string) (cost treeCost, err error) {
	cost.cpu, err = f.cpuOf(ctx, func() error {
		for i := range trees {
			root := f.newRun(fmt.Sprint(name, "-", i), order)
			root.Spec.Limits = &v1.Limits{MaxChildren: new(int64(children)), MaxTreeRuns: new(int64(children + 1)), MaxDepth: new(int64(32))}
			if err := f.Create(ctx, root); err != nil {
				return err
			}
			// A watch on the root would add to what its writes cost.
			began, err := f.turnsOf(ctx, root.Name, 2)
			if err != nil {
				return err
			}
			done, err := f.awaitRun(ctx, root.Name, succeeded)
			if err != nil || done.Status.TreePhase != v1.PhaseSuccess || done.Status.TreeUsage.Turns < int64(children) {
				return errors.Join(err, fmt.Errorf("the tree of %s did not succeed", root.Name))
			}
			cost.elapsed = append(cost.elapsed, milliseconds(began[1].Sub(began[0]))/float64(children))
		}
		time.Sleep(time.Second)
		return nil
	})
	all := float64(trees * children)
	cost.cpu = cpu{cost.cpu.manager / all, cost.cpu.apiServer / all}
	return cost, err
}
