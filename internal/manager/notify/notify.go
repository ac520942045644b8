// Package notify pushes runs' notifications to the administrator's receivers: Slack,
// and signed CloudEvents webhooks. The rules leave each one in its run's status, and
// this package takes it out once a receiver has it, so a restart loses none.
package notify

import (
	"context"
	"fmt"
	"slices"
	"sync"

	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

// notice is a notification with what a receiver is told of its run.
type notice struct {
	v1.PendingNotification
	run    types.NamespacedName
	uid    types.UID
	parent string
	// user started the run, or its root. It is empty if that is unknown.
	user string
}

// id is the same at each attempt, from any manager.
func (n notice) id() string { return fmt.Sprintf("%s-%d", n.uid, n.Number) }

// Notifier delivers notifications. A manager starts it only while it is the leader.
type Notifier struct {
	Receivers *Receivers
	Cache     *runcache.Cache
	// Record stores in a run's status that a receiver needs a notification no more.
	Record func(ctx context.Context, run types.NamespacedName, pushed agentrun.Pushed) error

	mu      sync.Mutex
	lanes   map[string]*lane
	running sync.WaitGroup
}

// Start delivers what is pending, and what becomes so, until ctx ends.
func (n *Notifier) Start(ctx context.Context) error {
	// The lock keeps later notifications behind the ones that are pending now.
	n.mu.Lock()
	n.lanes = map[string]*lane{}
	runs, err := n.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if notices := newNotices(before, after); len(notices) > 0 {
			n.mu.Lock()
			defer n.mu.Unlock()
			n.enqueue(ctx, notices)
		}
	})
	var pending []notice
	for _, run := range runs {
		pending = append(pending, newNotices(nil, run)...)
	}
	slices.SortStableFunc(pending, func(a, b notice) int { return a.Time.Compare(b.Time.Time) })
	n.enqueue(ctx, pending)
	n.mu.Unlock()

	<-ctx.Done()
	n.mu.Lock()
	n.lanes = nil
	n.mu.Unlock()
	n.running.Wait()
	return err
}

// newNotices returns what a change added to a run's outbox, each with only its new receivers.
func newNotices(before, after *v1.AgentRun) []notice {
	if after == nil {
		return nil
	}
	if before != nil && before.UID != after.UID {
		before = nil
	}
	var notices []notice
	for _, pending := range after.Status.Ledger.Outbox.Pending {
		pending.Receivers = slices.DeleteFunc(slices.Clone(pending.Receivers), func(receiver string) bool {
			return before != nil && slices.ContainsFunc(before.Status.Ledger.Outbox.Pending, func(known v1.PendingNotification) bool {
				return known.Number == pending.Number && slices.Contains(known.Receivers, receiver)
			})
		})
		if len(pending.Receivers) > 0 {
			notices = append(notices, notice{pending, client.ObjectKeyFromObject(after), after.UID, after.Spec.Parent, agentrun.User(after)})
		}
	}
	return notices
}

func (n *Notifier) enqueue(ctx context.Context, notices []notice) {
	if n.lanes == nil {
		return
	}
	for _, notice := range notices {
		for _, name := range notice.Receivers {
			if n.lanes[name] == nil {
				fresh := &lane{name: name, notifier: n, added: make(chan struct{}, 1)}
				n.lanes[name] = fresh
				n.running.Go(func() { fresh.run(ctx) })
			}
			n.lanes[name].add(notice)
		}
	}
}
