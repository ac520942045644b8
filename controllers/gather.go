package controllers

import (
	"context"
	"errors"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=agentrun.dev,resources=agenttemplates;agentmessages,verbs=get;list;watch
// +kubebuilder:rbac:groups="",resources=pods,verbs=get;list;watch

// gather collects the facts of a run. Caches lag, so whatever the rules would act
// on for being absent is read live first.
func (r *Runs) gather(ctx context.Context, key types.NamespacedName, known callerFacts) (agentrun.Facts, *corev1.Pod, error) {
	facts := agentrun.Facts{Report: known.report, Handoff: known.handoff, Ceilings: r.Ceilings, UpSince: *r.upSince.Load()}
	if r.Routes != nil {
		facts.Routes = r.Routes()
	}
	var err error
	if facts.Node, err = r.family(ctx, key); err != nil {
		return facts, nil, err
	}
	run := facts.Node.Run
	if known.worker != nil && !known.worker.Serves(run) {
		return facts, nil, agentrun.ErrNotCurrent
	}
	if known.runUID != "" && known.runUID != run.UID {
		return facts, nil, errRunGone
	}
	if execution := run.Status.Execution; execution != nil && execution.PodName == known.refusedPod {
		facts.PodRefusal = known.podRefusal
	}
	if agentrun.AwaitsRestore(run) {
		facts.Backup = r.loadBackup(ctx, run)
		return facts, nil, nil
	}
	if agentrun.NeedsRoom(run) {
		facts.StoreShortage = r.Store.Room(ctx, run.Namespace).Shortage()
	}
	// Settings are resolved once, so a template applied a moment ago must count.
	if name := agentrun.TemplateName(run); name != "" {
		if facts.Template, err = getIfExists[v1.AgentTemplate](ctx, r.Live, sibling(run, name)); err != nil {
			return facts, nil, err
		}
	}
	if err := errors.Join(r.gatherMessages(ctx, &facts), r.gatherGoneChildren(ctx, &facts), r.gatherSpending(ctx, &facts)); err != nil {
		return facts, nil, err
	}
	pod, err := r.latestPod(ctx, run, known.worker)
	if err != nil || pod == nil {
		return facts, nil, err
	}
	facts.Pod = workerpod.Observe(pod)
	if known.worker == nil {
		err = r.consultEvents(ctx, pod, run, facts.Pod)
	}
	return facts, pod, err
}

// gatherGoneChildren finds the children that were deleted, and what was last saved of each.
func (r *Runs) gatherGoneChildren(ctx context.Context, facts *agentrun.Facts) error {
	run := facts.Node.Run
	facts.GoneChildren = map[string]*v1.AgentRunStatus{}
	for _, entry := range facts.Node.MissingChildren() {
		child, err := r.Lookup(ctx, sibling(run, entry.Name))
		if err != nil {
			return err
		}
		if child != nil && agentrun.IsChild(child, run, entry) {
			continue
		}
		facts.GoneChildren[entry.Name] = nil
		saved, err := r.loadStatus(ctx, sibling(run, entry.Name), entry.UID)
		if err != nil && !errors.Is(err, store.ErrDamaged) {
			// No input is taken then, so the child stays listed until the store answers.
			facts.StoreFault = store.Cause(err)
			break
		}
		if saved != nil {
			facts.GoneChildren[entry.Name] = &saved.Status
		}
	}
	return nil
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
	if err == nil && execution.State != v1.ExecutionEnded && (pod == nil || !metav1.IsControlledBy(pod, run) || expected != "" && pod.UID != expected) {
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
