package agentrun

import (
	"iter"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
)

// treePrecedence lists the phases of a tree. The first that any run has wins.
var treePrecedence = []v1.Phase{
	v1.PhaseInProgress, v1.PhaseBlocked, v1.PhaseWaitingForEvents,
	v1.PhaseError, v1.PhaseCancelled, v1.PhaseSuccess,
}

// treePhase sums up a run and all its descendants.
func (n *Node) treePhase() v1.Phase {
	waiting := n.Run.Status.Phase == v1.PhaseWaitingForEvents
	best := len(treePrecedence) - 1
	for node := range n.Subtree() {
		phase := node.Run.Status.Phase
		if working(phase) {
			if waiting {
				continue
			}
			phase = v1.PhaseInProgress
		}
		best = min(best, slices.Index(treePrecedence, phase))
	}
	return treePrecedence[best]
}

// childrenSettled reports whether every child's tree is done, with nothing on
// its way that could bring one of its runs back.
func (n *Node) childrenSettled() bool {
	entries := n.Run.Status.Children
	if len(entries) != len(n.Children) {
		return false
	}
	children := n.childrenByName()
	for _, entry := range entries {
		child := children[entry.Name]
		if child == nil || ID(child.Run) != entry.UID || lastEnding(child.Run) > entry.Heard || !child.settled() {
			return false
		}
	}
	return true
}

func (n *Node) settled() bool {
	status := &n.Run.Status
	return finished(status) && n.wakingInput() == nil && !n.hasMessagesComing() && n.childrenSettled()
}

// MessageReaders yields the nodes whose Messages a decision on n may depend on. A
// descendant's messages only decide whether the tree is settled, and while any
// descendant is at work it is not. So until all are done, n's own are enough.
func (n *Node) MessageReaders() iter.Seq[*Node] {
	for node := range n.Subtree() {
		if node != n && !node.Run.Status.Phase.Done() {
			return slices.Values([]*Node{n})
		}
	}
	return n.Subtree()
}
