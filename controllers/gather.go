package controllers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agenttemplates;agentmessages,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch

// gather collects the facts of a run. Caches lag, so whatever the rules would act
// on for being absent is read live first.
func (r *Runs) gather(ctx context.Context, key types.NamespacedName, on occasion) (agentrun.Facts, *corev1.Pod, error) {
	facts := agentrun.Facts{Report: on.report, PodRefusal: on.podRefusal, Ceilings: r.Ceilings, UpSince: *r.upSince.Load()}
	if r.Routes != nil {
		facts.Routes = r.Routes()
	}
	var err error
	if facts.Node, err = r.family(ctx, key); err != nil {
		return facts, nil, err
	}
	run := facts.Node.Run
	if on.worker != nil && !on.worker.Serves(run) {
		return facts, nil, agentrun.ErrNotCurrent
	}
	if agentrun.AwaitsHandoff(run) {
		facts.Handoff = r.copyHandoff(ctx, run)
	}
	// Settings are resolved once, so a template applied a moment ago must count.
	if name := agentrun.TemplateName(run); name != "" {
		if facts.Template, err = getIfExists[v1.AgentTemplate](ctx, r.Live, sibling(run, name)); err != nil {
			return facts, nil, err
		}
	}
	if facts.GoneChildren, err = r.goneChildren(ctx, facts.Node); err != nil {
		return facts, nil, err
	}
	pod, err := r.latestPod(ctx, run, on.worker)
	if err != nil || pod == nil {
		return facts, nil, err
	}
	facts.Pod = workerpod.Observe(pod)
	if on.worker == nil {
		err = r.consultEvents(ctx, pod, run, facts.Pod)
	}
	return facts, pod, err
}

// family returns a run in its tree, with the messages that the rules need.
func (r *Runs) family(ctx context.Context, key types.NamespacedName) (*agentrun.Node, error) {
	node, err := r.cachedFamily(ctx, key)
	if err == nil {
		node, err = r.withFreshRecipient(ctx, node)
	}
	if err != nil || !node.NeedsFreshAncestors() {
		return node, err
	}
	for ancestor := range node.Parent.Lineage() {
		if _, err := r.refresh(ctx, client.ObjectKeyFromObject(ancestor.Run), ancestor.Run.UID); err != nil {
			return nil, err
		}
	}
	return r.cachedFamily(ctx, key)
}

// withFreshRecipient closes a gap between two watches. Another replica may have
// delivered the tree's last message to a run that this one still takes for done.
func (r *Runs) withFreshRecipient(ctx context.Context, node *agentrun.Node) (*agentrun.Node, error) {
	last := node.LastSent()
	if last == nil {
		return node, nil
	}
	key := sibling(node.Run, last.Name)
	message, err := getIfExists[v1.AgentMessage](ctx, r.Client, key)
	if message == nil && err == nil {
		message, err = getIfExists[v1.AgentMessage](ctx, r.Live, key)
	}
	if message == nil || message.Status.Phase != v1.MessageDelivered {
		return node, err
	}
	key = sibling(node.Run, message.Spec.Run)
	if recipient := node.Root().Find(key.Name); recipient == nil || recipient.Status.Ledger.Inbox.MessagesThrough >= last.Order {
		return node, nil
	}
	if _, err := r.refresh(ctx, key, message.Status.RunUID); err != nil && !errors.Is(err, errRunGone) {
		return nil, err
	}
	return r.cachedFamily(ctx, client.ObjectKeyFromObject(node.Run))
}

func (r *Runs) cachedFamily(ctx context.Context, key types.NamespacedName) (*agentrun.Node, error) {
	node := r.Cache.Family(key)
	if node == nil {
		return nil, errRunGone
	}
	list, err := r.messageLister(ctx, node)
	if err != nil {
		return nil, err
	}
	for reader := range node.MessageReaders() {
		if reader.Messages, err = list(reader.Run.Name); err != nil {
			return nil, err
		}
	}
	return node, nil
}

// messageLister lists a run's unsettled messages. One watch brings them in order,
// so a cache that has the tree's last message has all those before it.
func (r *Runs) messageLister(ctx context.Context, node *agentrun.Node) (func(run string) ([]*v1.AgentMessage, error), error) {
	namespace := node.Run.Namespace
	cached := func(run string) ([]*v1.AgentMessage, error) {
		return unsettledMessages(ctx, r.Client, sibling(node.Run, run))
	}
	last := node.LastSent()
	if last == nil {
		return cached, nil
	}
	if seen, err := getIfExists[v1.AgentMessage](ctx, r.Client, sibling(node.Run, last.Name)); seen != nil || err != nil {
		return cached, err
	}
	var live v1.AgentMessageList
	err := r.Live.List(ctx, &live, client.InNamespace(namespace), client.MatchingFieldsSelector{Selector: unsettledSelector})
	byRun := map[string][]*v1.AgentMessage{}
	for i := range live.Items {
		message := &live.Items[i]
		byRun[message.Spec.Run] = append(byRun[message.Spec.Run], message)
	}
	return func(run string) ([]*v1.AgentMessage, error) { return byRun[run], nil }, err
}

func (r *Runs) goneChildren(ctx context.Context, node *agentrun.Node) ([]string, error) {
	var gone []string
	for _, entry := range node.MissingChildren() {
		child, err := getIfExists[v1.AgentRun](ctx, r.Live, sibling(node.Run, entry.Name))
		if err != nil {
			return nil, err
		}
		if child == nil || !agentrun.IsChild(child, node.Run, entry) {
			gone = append(gone, entry.Name)
		}
	}
	return gone, nil
}

// latestPod returns the pod of the run's latest execution, or nil. It refuses a
// caller that only has that pod's name.
func (r *Runs) latestPod(ctx context.Context, run *v1.AgentRun, caller *agentrun.Worker) (*corev1.Pod, error) {
	execution := run.Status.Execution
	if execution == nil {
		return nil, nil
	}
	expected := execution.PodUID
	if caller != nil {
		expected = caller.PodUID
	}
	key := sibling(run, execution.PodName)
	pod, err := getIfExists[corev1.Pod](ctx, r.Client, key)
	if err == nil && execution.State != v1.ExecutionEnded && (pod == nil || expected != "" && pod.UID != expected) {
		pod, err = getIfExists[corev1.Pod](ctx, r.Live, key)
	}
	if pod != nil && !metav1.IsControlledBy(pod, run) {
		pod = nil
	}
	if err == nil && caller != nil && (pod == nil || pod.UID != expected) {
		return nil, agentrun.ErrNotCurrent
	}
	return pod, err
}
