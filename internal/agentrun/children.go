package agentrun

import (
	"cmp"
	"fmt"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// phaseDeleted stands in a lifecycle event for a child that was deleted before it was done.
const phaseDeleted = "Deleted"

// trackChildren brings status.children up to date with the children that exist.
func (d *decision) trackChildren() {
	unlisted := d.self.childrenByName()
	for i := range d.status.Children {
		entry := &d.status.Children[i]
		if child := unlisted[entry.Name]; child != nil && describes(*entry, child.Run) {
			// The entry says Done only once the ending is in the inbox. Otherwise a child
			// that was deleted during an outage of the store would go without any event.
			behind := d.StoreFault != "" && lastEnding(child.Run) > entry.Heard
			entry.UID, entry.Done = ID(child.Run), finished(&child.Run.Status) && !behind
			entry.Restoring = false
		}
		entry.Restoring = entry.Restoring && d.restoreIsRecent()
		delete(unlisted, entry.Name)
	}
	var adopted []*v1.AgentRun
	for _, child := range unlisted {
		adopted = append(adopted, child.Run)
	}
	slices.SortFunc(adopted, func(a, b *v1.AgentRun) int {
		return cmp.Or(a.CreationTimestamp.Compare(b.CreationTimestamp.Time), cmp.Compare(a.Name, b.Name))
	})
	for _, run := range adopted[:min(len(adopted), v1.MaxChildren-len(d.status.Children))] {
		// Only a child that was restored late has endings, and its parent had those before it gave up on it.
		entry := v1.Child{Name: run.Name, UID: ID(run), Queued: true}
		if run.Status.Ledger.Restore != nil {
			entry.Heard = lastEnding(run)
		}
		d.status.Children = append(d.status.Children, entry)
	}
}

// MissingChildren returns the children that status lists and the tree lacks. A
// live read tells whether they are gone. Those being spawned or restored are left out.
func (n *Node) MissingChildren() []v1.Child {
	var missing []v1.Child
	children := n.childrenByName()
	for _, entry := range n.Run.Status.Children {
		child := children[entry.Name]
		beingSpawned := entry.UID == "" && turnOpen(&n.Run.Status)
		if (child == nil || !describes(entry, child.Run)) && !beingSpawned && !entry.Restoring {
			missing = append(missing, entry)
		}
	}
	return missing
}

// IsChild reports whether run is the child that parent lists as entry.
func IsChild(run, parent *v1.AgentRun, entry v1.Child) bool {
	return describes(entry, run) && run.Spec.Parent == parent.Name && accepts(run, parent)
}

func (d *decision) dropGoneChildren() {
	if len(d.GoneChildren) == 0 {
		return
	}
	d.status.Children = slices.DeleteFunc(d.status.Children, func(entry v1.Child) bool {
		last, gone := d.GoneChildren[entry.Name]
		if !gone {
			return false
		}
		if last != nil {
			// The child may have ended, and been deleted, before any decision on its parent saw that.
			d.hear(unheard(&entry, last))
			entry.Done = entry.Done || finished(last)
		}
		if entry.UID != "" && !entry.Done {
			d.inbox().Event = d.accept(&pb.Input{
				Id: string(entry.UID) + "/deleted", Kind: pb.Input_KIND_LIFECYCLE,
				From: entry.Name, Phase: phaseDeleted, Text: "the run was deleted before it was done",
			}, v1.CauseLifecycle)
		}
		return true
	})
	d.keepDeletedUsage()
}

// releaseChildren lets queued children start, first come first served.
func (d *decision) releaseChildren() {
	children := d.self.childrenByName()
	room := d.limits[MaxActiveChildren].value
	for i := range d.status.Children {
		entry := &d.status.Children[i]
		// A child that ended while it was queued can only come back by a message, which never waits for room.
		entry.Queued = entry.Queued && !entry.Done
		if child := children[entry.Name]; !entry.Queued && (child == nil || working(child.Run.Status.Phase)) {
			room--
		}
	}
	for i := range d.status.Children {
		if entry := &d.status.Children[i]; entry.Queued && room > 0 {
			entry.Queued = false
			room--
		}
	}
}

// childEnding is an ending with the parent's entry for the child.
type childEnding struct {
	v1.Ending
	entry *v1.Child
}

func (d *decision) unheardEndings() []childEnding {
	var endings []childEnding
	children := d.self.childrenByName()
	for i := range d.status.Children {
		entry := &d.status.Children[i]
		if child := children[entry.Name]; child != nil && ID(child.Run) == entry.UID {
			endings = append(endings, unheard(entry, &child.Run.Status)...)
		}
	}
	return endings
}

func unheard(entry *v1.Child, child *v1.AgentRunStatus) []childEnding {
	var endings []childEnding
	for _, ending := range child.Ledger.Endings {
		if ending.Number > entry.Heard {
			endings = append(endings, childEnding{ending, entry})
		}
	}
	return endings
}

func (d *decision) hear(endings []childEnding) {
	for _, ending := range endings {
		ending.entry.Heard = ending.Number
		mark := d.accept(&pb.Input{
			Id: fmt.Sprintf("%s/%d", ending.entry.UID, ending.Number), Kind: pb.Input_KIND_LIFECYCLE,
			From: ending.entry.Name, Phase: string(ending.Phase), Text: ending.Text,
		}, v1.CauseLifecycle)
		if ending.Phase == v1.PhaseSuccess {
			d.inbox().Success = mark
		} else {
			d.inbox().Event = mark
		}
	}
}

// HasUnheardEnding reports whether the run has an ending that its parent has not stored yet.
func (n *Node) HasUnheardEnding() bool {
	entry, _ := n.entry()
	return entry != nil && lastEnding(n.Run) > entry.Heard
}
