package agentrun

import (
	v1 "agentrun.dev/agentrun/api/v1"
)

// Canceller returns the run whose spec.cancel binds n, or nil.
func (n *Node) Canceller() *v1.AgentRun {
	for node := range n.Lineage() {
		if scope := node.Run.Spec.Cancel; scope == v1.CancelTree || scope == v1.CancelSelf && node == n {
			return node.Run
		}
	}
	return nil
}

// obeyCancel has each run cancel itself, which also reaches a child that is created that instant.
func (d *decision) obeyCancel() {
	switch by := d.self.Canceller(); {
	case by == nil || finished(d.status):
	case by == d.self.Run:
		d.abort(v1.PhaseCancelled, v1.ReasonCancelRequested, "spec.cancel was set")
	default:
		d.abort(v1.PhaseCancelled, v1.ReasonAncestorCancelled, "the tree of "+by.Name+" was cancelled")
	}
}

// NeedsFreshAncestors reports whether the ancestors must be read live. A user may lift an
// ancestor's cancel or limit and then send a message. If the cache showed the message
// but not that edit, the run would store the message and never wake for it.
func (n *Node) NeedsFreshAncestors() bool {
	held := n.Canceller() != nil || n.Run.Status.Reason == v1.ReasonLimitReached
	return n.Parent != nil && held && len(n.unreadMessages()) > 0
}
