package agentrun

import (
	"cmp"
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
)

func started(run *v1.AgentRun) bool { return run.Status.Settings != nil }

// TemplateName names the template that run still needs, if it needs one.
func TemplateName(run *v1.AgentRun) string {
	switch {
	case started(run):
		return ""
	case run.Spec.Parent != "":
		return run.Spec.TemplateName
	}
	return cmp.Or(run.Spec.TemplateName, v1.DefaultTemplateName)
}

// awaitsAdoption holds a new child still until its parent has recorded it, so
// that the parent misses nothing that it does.
func (d *decision) awaitsAdoption() bool {
	parent := d.self.Parent
	if parent == nil || started(d.self.Run) || AwaitsRestore(parent.Run) || len(parent.Run.Status.Children) >= v1.MaxChildren {
		return false
	}
	entry, _ := d.self.entry()
	return entry == nil || d.treeIsExpiring()
}

// start takes a Pending run as far toward its first turn as it can go.
func (d *decision) start() {
	defer d.widenTurn()
	if d.status.Phase != v1.PhasePending || d.holdForRoom() || d.fault != nil && !started(d.self.Run) {
		return
	}
	if lacksHandoff(d.self.Run) {
		d.holdForHandoff()
		return
	}
	if !started(d.self.Run) {
		d.admit()
	}
	if waking := d.self.wakingInput(); waking != nil && d.mayStart() {
		d.beginTurn(waking)
	}
}

func (d *decision) mayStart() bool {
	return d.status.Phase == v1.PhasePending && started(d.self.Run) && !d.queued() && d.StoreFault == ""
}

func (d *decision) queued() bool {
	entry, _ := d.self.entry()
	return entry != nil && entry.Queued && d.status.Execution == nil || QueuedByTrigger(d.self.Run)
}

// admit resolves the run's settings, once.
func (d *decision) admit() {
	run, parent := d.self.Run, d.self.Parent
	if d.fault = d.missingPrerequisite(); d.fault != nil {
		return
	}
	if reached := d.limitOnAdoption(); reached != "" {
		d.abort(v1.PhaseError, v1.ReasonLimitReached, reached)
		return
	}
	settings, err := resolveSettings(d.self, d.Template)
	if err = cmp.Or(err, CheckOutputSchema(run)); err != nil {
		d.abort(v1.PhaseError, v1.ReasonInvalidSettings, err.Error())
		return
	}
	if len(Command(settings)) == 0 && ACP(settings) == nil && settings.Model == nil {
		d.fault = &Fault{Reason: v1.ReasonModelMissing, Message: fmt.Sprintf(
			"the built-in agent needs a model: give one in the AgentTemplate %q, or create a run with spec.model or spec.agent",
			cmp.Or(run.Spec.TemplateName, v1.DefaultTemplateName))}
		return
	}
	d.status.Settings, d.status.StartTime = settings, new(d.stamp())
	d.limits = d.self.limits(d.Ceilings)
	if parent != nil {
		ledger := &d.status.Ledger
		ledger.ParentUID, ledger.RootUID = ID(parent.Run), TreeUID(parent.Run)
		base, spawned := run.Annotations[v1.BaseCheckpointAnnotation]
		if !spawned {
			base = LatestCheckpoint(parent.Run)
		}
		ledger.BaseCheckpoint = CheckpointID(base)
	}
}

func (d *decision) missingPrerequisite() *Fault {
	spec, parent := d.self.Run.Spec, d.self.Parent
	switch {
	case d.self.InCycle:
		return &Fault{Reason: v1.ReasonParentCycle, Message: fmt.Sprintf("following spec.parent from %q leads back to this run", spec.Parent)}
	case spec.Parent != "" && parent == nil:
		return &Fault{Reason: v1.ReasonParentNotFound, Message: fmt.Sprintf("the parent AgentRun %q does not exist", spec.Parent)}
	case parent != nil && (!started(parent.Run) || AwaitsRestore(parent.Run)):
		return &Fault{Reason: v1.ReasonParentNotStarted, Message: fmt.Sprintf("the parent AgentRun %q has not started", spec.Parent)}
	case spec.TemplateName != "" && d.Template == nil:
		return &Fault{Reason: v1.ReasonTemplateNotFound, Message: fmt.Sprintf("the AgentTemplate %q does not exist", spec.TemplateName)}
	}
	return nil
}

// LatestCheckpoint names the run's files as far as its status knows them.
func LatestCheckpoint(run *v1.AgentRun) string {
	return cmp.Or(run.Status.Ledger.Checkpoint, run.Status.Ledger.BaseCheckpoint)
}
