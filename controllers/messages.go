package controllers

import (
	"context"
	"errors"
	"slices"

	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
)

// family returns a run in its tree, with the messages that the rules need.
func (r *Runs) family(ctx context.Context, key types.NamespacedName) (*agentrun.Node, error) {
	for refreshed := false; ; refreshed = true {
		node := r.Cache.Family(key)
		if node == nil {
			return nil, errRunGone
		}
		last, err := r.addMessages(ctx, node)
		stale := staleRuns(node, last)
		if err != nil || refreshed || len(stale) == 0 {
			return node, err
		}
		for _, run := range stale {
			if _, err := r.refresh(ctx, client.ObjectKeyFromObject(run), run.UID); err != nil && !errors.Is(err, errRunGone) {
				return nil, err
			}
		}
	}
}

// staleRuns are those that must be read live, since runs and messages come by two watches.
func staleRuns(node *agentrun.Node, last *v1.AgentMessage) []*v1.AgentRun {
	var stale []*v1.AgentRun
	// Another replica may have delivered the tree's last message to a run that this one still takes for done.
	if last != nil {
		if recipient := node.Root().Find(last.Spec.Run); recipient != nil && agentrun.IsAheadOf(last, recipient) {
			stale = append(stale, recipient)
		}
	}
	if node.NeedsFreshAncestors() {
		for ancestor := range node.Parent.Lineage() {
			stale = append(stale, ancestor.Run)
		}
	}
	return stale
}

// sentKey identifies the last message of a tree.
type sentKey struct {
	types.NamespacedName
	order int64
}

// addMessages gives each node that needs them its unsettled messages, including all that
// the tree's agents are known to have sent. It returns the last of those, if that still exists.
//
// The watch brings messages in the order of their creation. So a cache that has the
// tree's last message has all earlier ones, and one that lacks it may be behind.
func (r *Runs) addMessages(ctx context.Context, node *agentrun.Node) (*v1.AgentMessage, error) {
	sent := node.LastSent()
	if sent == nil {
		return nil, r.addCachedMessages(ctx, node)
	}
	key := sentKey{sibling(node.Run, sent.Name), sent.Order}
	last, err := getIfExists[v1.AgentMessage](ctx, r.Client, key.NamespacedName)
	if err != nil {
		return nil, err
	}
	if _, deleted := r.deletedMessages.Get(key); last != nil || deleted {
		if err := r.addCachedMessages(ctx, node); err != nil {
			return nil, err
		}
		// It is read again, since it may have been delivered just before the lists were made.
		return getIfExists[v1.AgentMessage](ctx, r.Client, key.NamespacedName)
	}

	live, err := r.liveMessages(ctx, node.Run.Namespace, fields.Everything())
	if err != nil {
		return nil, err
	}
	for reader := range node.MessageReaders() {
		reader.Messages = slices.DeleteFunc(slices.Clone(live), func(message *v1.AgentMessage) bool { return message.Spec.Run != reader.Run.Name })
	}
	if last, err = getIfExists[v1.AgentMessage](ctx, r.Live, key.NamespacedName); last == nil && err == nil && r.cacheHas(ctx, live, node.Root()) {
		// The cache will never have that message, and it has all else, so it can be trusted from now on.
		r.deletedMessages.Add(key, nil)
	}
	return last, err
}

func (r *Runs) addCachedMessages(ctx context.Context, node *agentrun.Node) (err error) {
	for reader := range node.MessageReaders() {
		if reader.Messages, err = unsettledMessages(ctx, r.Client, client.ObjectKeyFromObject(reader.Run)); err != nil {
			return err
		}
	}
	return nil
}

// cacheHas reports whether the cache has each of the messages that go to a tree.
func (r *Runs) cacheHas(ctx context.Context, messages []*v1.AgentMessage, root *agentrun.Node) bool {
	return !slices.ContainsFunc(messages, func(message *v1.AgentMessage) bool {
		return root.Find(message.Spec.Run) != nil && r.Client.Get(ctx, client.ObjectKeyFromObject(message), &v1.AgentMessage{}) != nil
	})
}

// liveMessages lists those of a namespace's unsettled messages that match.
func (r *Runs) liveMessages(ctx context.Context, namespace string, selector fields.Selector) ([]*v1.AgentMessage, error) {
	if selector.Empty() {
		selector = unsettledSelector
	} else {
		selector = fields.AndSelectors(unsettledSelector, selector)
	}
	var list v1.AgentMessageList
	err := r.Live.List(ctx, &list, client.InNamespace(namespace), client.MatchingFieldsSelector{Selector: selector})
	return pointersTo(list.Items), err
}

func pointersTo[T any](items []T) []*T {
	pointers := make([]*T, len(items))
	for i := range items {
		pointers[i] = &items[i]
	}
	return pointers
}

// gatherMessages adds what the rules need in order to tell which of a run's own messages are new.
func (r *Runs) gatherMessages(ctx context.Context, facts *agentrun.Facts) (err error) {
	node := facts.Node
	if facts.MessagesAreLive = node.NeedsLiveMessages(); facts.MessagesAreLive {
		if node.Messages, err = r.liveMessages(ctx, node.Run.Namespace, fields.OneTermEqualSelector("spec.run", node.Run.Name)); err != nil {
			return err
		}
	}
	if node.NeedsStoredInputs() {
		if facts.StoredInputs, err = r.inputNumbers(ctx, node.Run); err != nil {
			facts.StoreFault = store.Cause(err)
		}
	}
	return nil
}

// inboxKey identifies one state of an inbox.
type inboxKey struct {
	store.Owner
	head string
}

// inputNumbers reads a whole inbox. The answer is kept, since a restore brings a run's messages one by one.
func (r *Runs) inputNumbers(ctx context.Context, run *v1.AgentRun) (map[string]int64, error) {
	key := inboxKey{store.OwnerOf(run), run.Status.Ledger.Inbox.Head}
	if known, ok := r.inboxes.Get(key); ok {
		return known.(map[string]int64), nil
	}
	inputs, err := r.Store.Inputs(ctx, key.Owner, run.Status.Ledger.Inbox, 0)
	if err != nil {
		return nil, err
	}
	numbers := make(map[string]int64, len(inputs))
	for _, input := range inputs {
		numbers[input.GetId()] = input.GetNumber()
	}
	r.inboxes.Add(key, numbers)
	return numbers, nil
}
