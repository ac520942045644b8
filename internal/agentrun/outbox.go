package agentrun

import (
	"slices"

	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// maxPendingNotifications bounds status. Beyond it the oldest gives way.
const maxPendingNotifications = 16

// UnknownReceivers stands for the receivers while their configuration cannot be read.
const UnknownReceivers = "*"

// PushedKinds are the notifications that receivers can get. Whoever cancels a run knows of it.
var PushedKinds = []v1.NotificationKind{v1.NotifySuccess, v1.NotifyError, v1.NotifyBlocked, v1.NotifyCannotStart}

// Route says which notifications a receiver gets. What is left empty restricts nothing.
type Route struct {
	Receiver   string
	Namespaces []string
	Selector   labels.Selector
	Kinds      []v1.NotificationKind
	// ChildEndings adds the Success and Error of children, which are else their parents' business.
	ChildEndings bool
}

// Pushed says that a receiver needs a notification no more.
type Pushed struct {
	// Run tells the run from a later one of the same name.
	Run      types.UID
	Number   int32
	Receiver string
}

func (Pushed) isReport() {}

func (r Route) takes(n *Node, kind v1.NotificationKind) bool {
	childEnding := n.Run.Spec.Parent != "" && (kind == v1.NotifySuccess || kind == v1.NotifyError)
	return slices.Contains(PushedKinds, kind) && (r.ChildEndings || !childEnding) &&
		(len(r.Kinds) == 0 || slices.Contains(r.Kinds, kind)) &&
		(len(r.Namespaces) == 0 || slices.Contains(r.Namespaces, n.Run.Namespace)) &&
		(r.Selector == nil || r.Selector.Matches(n.inheritedLabels()))
}

// inheritedLabels lets a child be routed with its tree even by a label that it does not share, or has not been given yet.
func (n *Node) inheritedLabels() labels.Set {
	if n.Parent == nil {
		return n.Run.Labels
	}
	return labels.Merge(n.Parent.inheritedLabels(), n.Run.Labels)
}

func (d *decision) receiversOf(kind v1.NotificationKind) []string {
	var names []string
	for _, route := range d.Routes {
		if route.takes(d.self, kind) {
			names = append(names, route.Receiver)
		}
	}
	return names
}

// queueNotification rides on the write that sets the notification. So no crash
// comes between the two, and a receiver that is added later hears nothing old.
func (d *decision) queueNotification() {
	s, outbox := d.status, &d.status.Ledger.Outbox
	pending := v1.PendingNotification{Notification: *s.Notification, Reason: s.Reason, Receivers: d.receiversOf(s.Notification.Kind)}
	if len(pending.Receivers) == 0 {
		return
	}
	if pending.Kind == v1.NotifyCannotStart {
		pending.Reason = s.Obstacle.Reason
	} else if s.BlockedAction != nil {
		pending.BlockedActionID = s.BlockedAction.ID
	}
	outbox.Queued++
	pending.Number = outbox.Queued
	outbox.Pending = append(outbox.Pending[max(len(outbox.Pending)+1-maxPendingNotifications, 0):], pending)
}

func (d *decision) recordPush(pushed Pushed) {
	outbox := &d.status.Ledger.Outbox
	for i := range outbox.Pending {
		pending := &outbox.Pending[i]
		switch at := slices.Index(pending.Receivers, pushed.Receiver); {
		case pushed.Run != d.self.Run.UID || pending.Number != pushed.Number || at < 0:
		case pushed.Receiver == UnknownReceivers:
			pending.Receivers = slices.DeleteFunc(d.receiversOf(pending.Kind), func(name string) bool { return name == UnknownReceivers })
		default:
			pending.Receivers = slices.Delete(pending.Receivers, at, at+1)
		}
	}
	outbox.Pending = slices.DeleteFunc(outbox.Pending, func(pending v1.PendingNotification) bool { return len(pending.Receivers) == 0 })
}

// owesNotifications reports whether deleting the tree would take a notification with it.
func (n *Node) owesNotifications() bool {
	for node := range n.Subtree() {
		if len(node.Run.Status.Ledger.Outbox.Pending) > 0 {
			return true
		}
	}
	return false
}
