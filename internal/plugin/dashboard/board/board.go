// Package board keeps the runs in memory, from one watch, for any number of readers.
package board

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

// refusalPause is the time between tries while the API server refuses the user.
const refusalPause = 2 * time.Second

// maxDeleted is how many deleted runs are remembered.
const maxDeleted = 10_000

// Board is the runs as last seen. Those that it returns must not be changed.
type Board struct {
	mu sync.Mutex
	*index
	// deleted are the latest runs to have gone.
	deleted []types.NamespacedName
	lost    error
	changed chan struct{}
}

// Open returns once the runs are listed, and keeps them current until ctx ends.
func Open(ctx context.Context, query follow.Query[*v1.AgentRun]) (*Board, error) {
	b := &Board{changed: make(chan struct{})}
	listed, failed := b.changed, make(chan error, 1)
	query.Lost = b.lose
	go func() {
		for ctx.Err() == nil {
			err := b.follow(ctx, query)
			if b.index == nil {
				failed <- err
				return
			}
			// A credential can be renewed, and an API server that is starting refuses everyone.
			b.lose(err)
			select {
			case <-time.After(refusalPause):
			case <-ctx.Done():
			}
		}
	}()
	select {
	case <-listed:
		return b, nil
	case err := <-failed:
		return nil, err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (b *Board) follow(ctx context.Context, query follow.Query[*v1.AgentRun]) error {
	fresh := newIndex()
	return query.Follow(ctx, func(update follow.Update[*v1.AgentRun]) error {
		b.change(func() {
			for _, run := range update.Deleted {
				fresh.remove(client.ObjectKeyFromObject(run))
				b.deleted = append(b.deleted[max(0, len(b.deleted)+1-maxDeleted):], client.ObjectKeyFromObject(run))
			}
			for _, run := range update.Changed {
				fresh.set(run)
			}
			b.index, b.lost = fresh, nil
		})
		return nil
	})
}

func (b *Board) lose(err error) { b.change(func() { b.lost = err }) }

func (b *Board) change(apply func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	apply()
	close(b.changed)
	b.changed = make(chan struct{})
}

// Changed returns a channel that closes at the next change.
func (b *Board) Changed() <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.changed
}

// Lost says why the board is out of date, while it is.
func (b *Board) Lost() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.lost
}

// All returns the runs, in no order.
func (b *Board) All() []*v1.AgentRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.AppendSeq(make([]*v1.AgentRun, 0, len(b.runs)), maps.Values(b.runs))
}

// Run returns a run, or nil.
func (b *Board) Run(namespace, name string) *v1.AgentRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.runs[types.NamespacedName{Namespace: namespace, Name: name}]
}

// Children returns a run's children, in the order to show them.
func (b *Board) Children(parent *v1.AgentRun) []*v1.AgentRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.SortedFunc(maps.Values(b.children[client.ObjectKeyFromObject(parent)]), b.currentNeeds().CompareChildren)
}

// Descendants returns a run and all below it, in no order.
func (b *Board) Descendants(root *v1.AgentRun) []*v1.AgentRun {
	b.mu.Lock()
	defer b.mu.Unlock()
	runs := []*v1.AgentRun{root}
	for i := 0; i < len(runs); i++ {
		for name, child := range b.children[client.ObjectKeyFromObject(runs[i])] {
			// Only the root can close a cycle.
			if name != root.Name {
				runs = append(runs, child)
			}
		}
	}
	return runs
}

// WasDeleted reports whether a run of this name was seen, and has gone since.
func (b *Board) WasDeleted(namespace, name string) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Contains(b.deleted, types.NamespacedName{Namespace: namespace, Name: name})
}

// Ancestors returns the runs above a run, from the root down. It stops short of a cycle.
func (b *Board) Ancestors(run *v1.AgentRun) []*v1.AgentRun {
	line := []*v1.AgentRun{run}
	for {
		parent := b.Run(run.Namespace, line[0].Spec.Parent)
		if parent == nil || slices.ContainsFunc(line, func(seen *v1.AgentRun) bool { return seen.Name == parent.Name }) {
			return line[:len(line)-1]
		}
		line = slices.Insert(line, 0, parent)
	}
}
