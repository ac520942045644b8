package agentrun

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"

	v1 "agentrun.dev/agentrun/api/v1"
)

// expire deletes a root once its whole tree has been done for its TTL, and its
// notifications are out. A tree with a run from git is kept, and says so.
func (d *decision) expire() {
	var kept string
	if at, expires := expiry(d.self.Run); expires && !d.self.hasFollowedPullRequest() {
		kept = d.self.whyKept()
		d.plan.DeleteRun = kept == "" && d.reached(at) && !d.self.owesNotifications() && !d.self.hasKeptPod()
	}
	d.flag(v1.ConditionKept, kept != "", v1.ReasonManagedByGitOps, kept)
}

// expiry is when a root's TTL ends, if it has one that is running.
func expiry(run *v1.AgentRun) (at time.Time, expires bool) {
	ttl := run.Spec.TTLSecondsAfterDone
	if started(run) {
		ttl = cmp.Or(ttl, run.Status.Settings.TTLSecondsAfterDone)
	}
	if ttl == nil || run.Spec.Parent != "" || !meta.IsStatusConditionTrue(run.Status.Conditions, v1.ConditionTreeDone) {
		return time.Time{}, false
	}
	return meta.FindStatusCondition(run.Status.Conditions, v1.ConditionTreeDone).LastTransitionTime.Add(seconds(*ttl)), true
}

// Expires reports whether a run is a root whose TTL is running.
func Expires(run *v1.AgentRun) bool {
	_, expires := expiry(run)
	return expires
}

// treeIsExpiring keeps a descendant from coming back while its root may be deleted at
// any moment. The root sees the same message or child, and stops its TTL with a write.
// That write and the deletion take the same optimistic lock, so only one of them happens.
func (d *decision) treeIsExpiring() bool {
	at, expires := expiry(d.self.Root().Run)
	return d.self.Parent != nil && expires && !d.now.Before(at) && !d.self.Root().hasFollowedPullRequest()
}

// IsRevived reports whether any of a namespace's unsettled messages or unfinished runs would bring n's tree back.
func (n *Node) IsRevived(messages []*v1.AgentMessage, unfinished []*v1.AgentRun) bool {
	members := map[string]*v1.AgentRun{}
	for node := range n.Subtree() {
		members[node.Run.Name] = node.Run
	}
	return slices.ContainsFunc(messages, func(message *v1.AgentMessage) bool {
		run := members[message.Spec.Run]
		return run != nil && (&Node{Run: run, Messages: []*v1.AgentMessage{message}}).hasMessagesComing()
	}) || slices.ContainsFunc(unfinished, func(run *v1.AgentRun) bool {
		parent := members[run.Spec.Parent]
		return parent != nil && accepts(run, parent)
	})
}

// whyKept says why no TTL may delete n's tree, or returns "".
func (n *Node) whyKept() string {
	var first *v1.AgentRun
	for node := range n.Subtree() {
		// Children come in no order, and the message must not change with it.
		if managedBy(node.Run) != "" && (first == nil || node.Run.Name < first.Name) {
			first = node.Run
		}
	}
	if first == nil {
		return ""
	}
	return fmt.Sprintf("ttlSecondsAfterDone is ignored, since %s would create and run %s again: remove that run from git instead", managedBy(first), first.Name)
}
