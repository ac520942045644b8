package agentrun

import (
	"cmp"
	"fmt"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
)

// maxNamedChildren is how many children a waiting run's message names.
const maxNamedChildren = 10

// summarise fills in the fields of status that follow from the others.
func (d *decision) summarise() {
	s := d.status
	d.announceEnding()
	d.trackObstacle()
	if !s.Phase.Done() && s.Phase != v1.PhaseBlocked {
		reason, message := d.explain()
		s.Reason, s.Message = reason, line(message)
	}
	s.ObservedGeneration = d.self.Run.Generation
	s.TaskState = taskState(s)
	s.TreePhase = d.self.treePhase()
	s.ChildrenDone = ""
	if all := len(s.Children); all > 0 {
		s.ChildrenDone = fmt.Sprintf("%d/%d", all-len(d.unfinishedChildren()), all)
	}
	d.setConditions()
}

// explain gives the reason and message of a run that is starting, working or waiting.
func (d *decision) explain() (reason, message string) {
	s := d.status
	switch {
	case s.Obstacle != nil:
		return s.Obstacle.Reason, s.Obstacle.Message
	case d.hibernated():
		return v1.ReasonHibernated, d.waitingFor()
	case s.Phase == v1.PhaseWaitingForEvents:
		return "", d.waitingFor()
	case QueuedByTrigger(d.self.Run):
		return v1.ReasonQueued, "it starts once its trigger has room, by maxActiveRuns"
	case d.queued():
		return v1.ReasonQueued, "the parent has as many children at work as limits.maxActiveChildren allows"
	case d.executionIs(v1.ExecutionEnded):
		return v1.ReasonRestarting, s.Execution.Loss
	case d.executionIs(v1.ExecutionStarting):
		return v1.ReasonStarting, "the worker is starting"
	}
	return "", ""
}

func (d *decision) waitingFor() string {
	names := d.unfinishedChildren()
	if more := len(names) - maxNamedChildren; more > 0 {
		return fmt.Sprintf("waiting for %s and %d more", strings.Join(names[:maxNamedChildren], ", "), more)
	}
	return "waiting for " + cmp.Or(strings.Join(names, ", "), "events")
}

func (d *decision) unfinishedChildren() []string {
	var names []string
	for _, entry := range d.status.Children {
		if !entry.Done {
			names = append(names, entry.Name)
		}
	}
	return names
}
