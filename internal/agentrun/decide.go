// Package agentrun holds the rules of a run. It takes facts and a time, and
// returns the next status and what to do. It has no client, clock or I/O.
package agentrun

import (
	"cmp"
	"time"

	"k8s.io/apimachinery/pkg/api/equality"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Facts are all that is known of a run. Decide changes none of them.
type Facts struct {
	// Node is the run in its tree.
	Node *Node
	// Template is the one that TemplateName asks for, if it exists.
	Template *v1.AgentTemplate
	// Pod is the latest execution's pod, or nil if it certainly has none.
	Pod *Pod
	// PodRefusal is why the API server has just refused to create that pod.
	PodRefusal *Fault
	// MessagesAreLive is set if the run's Messages come from the API server, as NeedsLiveMessages asks.
	MessagesAreLive bool
	// StoredInputs are the numbers of the inbox's inputs by their ids, as NeedsStoredInputs asks.
	StoredInputs map[string]int64
	// GoneChildren are the children that a live read has found missing, each with
	// the last status that was saved of it, or nil.
	GoneChildren map[string]*v1.AgentRunStatus
	// Backup is set for a run that AwaitsRestore.
	Backup Backup
	// StoreShortage is why the store has no room for a run that NeedsRoom.
	StoreShortage string
	// StoreFault is why the store has just refused the run's new inputs.
	StoreFault string
	// Handoff is set when an attempt at the copy that the run awaits has just ended.
	Handoff HandoffCopy
	// Report is what the run's worker has just said, if anything.
	Report Report
	// Ceilings are the operator's limits, which bind every run.
	Ceilings v1.Limits
	// Price is that of the run's model, or nil if it has none.
	Price *v1.ModelPrice
	// BudgetHold is set for a run that is HeldByBudget, unless it may now go on.
	BudgetHold *BudgetHold
	// Routes say which receivers get which notifications.
	Routes []Route
	// UpSince is when workers could last begin to reach this manager.
	UpSince time.Time
}

// Plan is what follows from the facts. Inputs are stored first, then Status,
// and only then is anything else done.
type Plan struct {
	// Inputs are newly accepted. Their batch becomes the head of the inbox.
	Inputs []*pb.Input
	Status v1.AgentRunStatus
	// StatusChanged is false if there is nothing to write.
	StatusChanged bool
	// Spent is the usage record to store after Status, if a report has added to it.
	Spent *pb.UsageRecord

	CreatePod bool
	DeletePod bool
	// StopPod ends the pod's containers, but keeps it for its log.
	StopPod bool
	// Evictable says whether an autoscaler may move the pod.
	Evictable bool
	DeleteRun bool
	// RevisitAt is when time alone will change the plan. Zero means never.
	RevisitAt time.Time

	// RefusedSpawns says, by run name, why children of a Spawn may not be created.
	RefusedSpawns map[string]string
}

// decision is a plan in the making.
type decision struct {
	Facts
	now    time.Time
	plan   Plan
	status *v1.AgentRunStatus
	// self is Node with the status being made in place of the stored one.
	self   *Node
	limits limits

	// fault is what holds the run up now.
	fault *Fault
	// ended is set while the phase is an ending that nobody has been told of.
	ended bool
	// stalled is set while the store holds up the worker.
	stalled bool
	// approved is set once a user has decided on the blocked call.
	approved bool
}

// Decide applies every rule once. Each step sees what the steps before it did, and
// only the final status is stored, so nobody sees a phase that the run passed through.
func Decide(facts Facts, now time.Time) Plan {
	d := newDecision(facts, now)
	if AwaitsRestore(d.self.Run) {
		d.restore()
		return d.finish()
	}
	d.trackChildren()
	if d.awaitsAdoption() || d.awaitsAncestors() {
		return Plan{Status: facts.Node.Run.Status, RevisitAt: d.plan.RevisitAt}
	}

	// First comes what has happened already. The worker's report goes before a cancel
	// and before the loss of its pod, so that a turn that did end keeps its result. The
	// cancel goes before the loss, so that a cancelled run's pod is not taken for a crash.
	d.dropUnfitWarmPod()
	d.applyReport()
	d.obeyCancel()
	d.watchWorker()
	d.watchStoring()
	d.watchStall()

	// Inputs are collected after the turn has ended and before the next begins. So one
	// that came during the turn ends a wait at once, and wins over a watchdog that is due.
	d.collectInputs()
	d.resume()
	d.start()

	// Limits are checked once a turn may have begun, so that its deadline is planned too.
	d.enforceLimits()

	// Only now is it known whether the run has work. A worker that asks to leave is told
	// to stay if a turn has just begun, and one that has left is replaced in the same write.
	d.answerWorker()
	d.hibernate()
	if !IsStoring(d.self.Run) {
		d.provideWorker()
	}
	d.pauseClock()
	d.markKept()

	// The phase is final from here on. The pod's fate follows from it, and the TTL from
	// the condition TreeDone, which summarise sets.
	d.releaseChildren()
	d.summarise()
	d.planPod()
	d.expire()
	return d.finish()
}

func newDecision(facts Facts, now time.Time) *decision {
	run := *facts.Node.Run
	run.Status = *run.Status.DeepCopy()
	self := *facts.Node
	self.Run = &run
	d := &decision{Facts: facts, now: now, status: &run.Status, self: &self}
	d.limits = self.limits(facts.Ceilings)
	if d.status.Phase == "" {
		d.status.Phase = v1.PhasePending
	}
	d.status.User = cmp.Or(d.status.User, User(&run))
	return d
}

func (d *decision) finish() Plan {
	// The tree's usage is updated only in a write that is needed anyway. Otherwise a
	// waiting run would be written to whenever a child calls its model.
	d.plan.StatusChanged = !equality.Semantic.DeepEqual(d.status, &d.Node.Run.Status)
	if d.plan.StatusChanged {
		d.sumTreeUsage()
		if ledger := &d.status.Ledger; !AwaitsRestore(d.self.Run) {
			ledger.UID = d.self.Run.UID
			ledger.Revision++
		}
	}
	d.plan.Status = *d.status
	return d.plan
}

func (d *decision) reached(instant time.Time) bool { return reached(instant, d.now, &d.plan.RevisitAt) }

// reached reports whether an instant has come, and else plans a visit for then.
func reached(instant, now time.Time, revisitAt *time.Time) bool {
	if !now.Before(instant) {
		return true
	}
	if revisitAt.IsZero() || instant.Before(*revisitAt) {
		*revisitAt = instant
	}
	return false
}

// stamp is now as status can hold it. It rounds up, so that no timer fires early.
func (d *decision) stamp() metav1.Time {
	return metav1.NewTime(d.now.Add(time.Second - 1).Truncate(time.Second))
}

func seconds[N int32 | int64](n N) time.Duration {
	// A century is as good as never, and does not overflow.
	return time.Duration(min(int64(n), 100*365*24*3600)) * time.Second
}
