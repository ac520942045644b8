package agentrun

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
)

// recordSpawns lists children before they exist, which is what enforces the limits on them.
func (d *decision) recordSpawns(names []string) {
	d.plan.RefusedSpawns = map[string]string{}
	runsLeft, treeBound := d.self.runsLeft(d.Ceilings)
	for _, name := range names {
		refusal := d.limits.onChild(d.self.depth()+1, len(d.status.Children))
		switch {
		case !turnOpen(d.status):
			refusal = "children can be spawned only during a turn"
		case slices.ContainsFunc(d.status.Children, func(entry v1.Child) bool { return entry.Name == name }):
			continue
		case runsLeft <= 0:
			refusal = cmp.Or(refusal, treeBound.reached())
		}
		if refusal != "" {
			d.plan.RefusedSpawns[name] = refusal
			continue
		}
		d.status.Children = append(d.status.Children, v1.Child{Name: name, Queued: true})
		runsLeft--
	}
}

// forgetSpawns drops the listed children that could not be created after all.
func (d *decision) forgetSpawns(names []string) {
	d.status.Children = slices.DeleteFunc(d.status.Children, func(entry v1.Child) bool {
		return entry.UID == "" && slices.Contains(names, entry.Name)
	})
}

// onChild names the limit, if any, that refuses a child at this depth with this many elder siblings.
func (l limits) onChild(depth int64, siblings int) string {
	switch {
	case depth > l[MaxDepth].value:
		return l[MaxDepth].reached()
	case int64(siblings) >= l[MaxChildren].value:
		return l[MaxChildren].reached()
	}
	return ""
}

func (n *Node) runsLeft(ceilings v1.Limits) (int64, bound) {
	left, b := n.headroom(MaxTreeRuns, ceilings, func(member *Node) int64 { return int64(len(member.Run.Status.Children)) })
	// The lists of children count every run of the subtree but its top.
	return left - 1, b
}

// limitOnAdoption holds a child that was applied by hand to the limits that a spawn meets.
func (d *decision) limitOnAdoption() string {
	parent := d.self.Parent
	if parent == nil {
		return ""
	}
	entry, position := d.self.entry()
	if entry == nil {
		return fmt.Sprintf("the run %s has %d children, which is the most that a run can have", parent.Run.Name, v1.MaxChildren)
	}
	younger := int64(len(parent.Run.Status.Children) - 1 - position)
	if left, b := parent.runsLeft(d.Ceilings); left+younger < 0 {
		return b.reached()
	}
	return parent.limits(d.Ceilings).onChild(d.self.depth(), position)
}

// FindChild returns the run name of the child that an agent calls name.
func FindChild(run *v1.AgentRun, name string) (string, bool) {
	for _, candidate := range []string{ChildName(run.Name, name), name} {
		if slices.ContainsFunc(run.Status.Children, func(entry v1.Child) bool { return entry.Name == candidate }) {
			return candidate, true
		}
	}
	return "", false
}

// Recipient names the run that an agent's message goes to. It also returns that
// run, unless it is a child that the tree does not show yet.
func Recipient(sender *Node, to string, ceilings v1.Limits) (string, *v1.AgentRun, error) {
	if b := sender.limits(ceilings)[MaxMessages]; sender.Run.Status.Usage.MessagesSent >= b.value {
		return "", nil, errors.New(b.reached())
	}
	if to == "parent" {
		if sender.Parent == nil {
			return "", nil, errors.New("this run has no parent")
		}
		return sender.Parent.Run.Name, sender.Parent.Run, nil
	}
	child, isChild := FindChild(sender.Run, to)
	name := cmp.Or(child, to)
	if name == sender.Run.Name {
		return "", nil, errors.New("a run cannot send a message to itself")
	}
	if run := sender.Root().Find(name); run != nil || isChild {
		return name, run, nil
	}
	return "", nil, fmt.Errorf(`no run of this tree is named %q: send to "parent", a child's name, or a run's full name`, to)
}
