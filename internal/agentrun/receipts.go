package agentrun

import (
	"slices"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "agentrun.dev/agentrun/api/v1"
)

// A message is read once, whatever happens to its metadata. The write that counts it
// as an input also adds a receipt with its UID to the run's status. The message's
// reconciler then copies the outcome into the message's own status. Only after that
// may the receipt go, so at every moment one of the two says that it was read.
//
// A cache could still show a run that has dropped the receipt beside the message as
// it was before it got its status. So the run remembers how old the messages of its
// dropped receipts are, and a message of that age is read only from the API server.

// receiptBatch is how many old receipts gather before one live read lets them go.
const receiptBatch = 32

// hasOutcome reports whether a message's own status says that a run has read it, or that none will.
func hasOutcome(message *v1.AgentMessage) bool {
	return message.Status.Input > 0 || message.Status.Phase.Settled()
}

// unreadMessages returns, in no order, the messages that the run has neither accepted nor refused.
func (n *Node) unreadMessages() []*v1.AgentMessage {
	if len(n.Messages) == 0 {
		return nil
	}
	inbox := &n.Run.Status.Ledger.Inbox
	read := sets.New[types.UID]()
	for _, receipt := range inbox.Receipts {
		read.Insert(receipt.UID)
	}
	var unread []*v1.AgentMessage
	for _, message := range n.Messages {
		if addressedTo(message, n.Run) && !hasOutcome(message) && !read.Has(message.UID) && !readBeforeUpgrade(inbox, message) {
			unread = append(unread, message)
		}
	}
	return unread
}

// hasMessagesComing also counts the messages that a newer version of the run has accepted.
func (n *Node) hasMessagesComing() bool {
	return len(n.unreadMessages()) > 0 || slices.ContainsFunc(n.Messages, func(message *v1.AgentMessage) bool {
		return IsAheadOf(message, n.Run)
	})
}

// IsAheadOf reports whether a message's status tells of an input that this version of its run lacks.
func IsAheadOf(message *v1.AgentMessage, run *v1.AgentRun) bool {
	return message.Status.RunUID == run.UID && message.Status.Input > run.Status.Ledger.Inbox.Accepted
}

// NeedsLiveMessages reports whether the run's Messages must come from the API server, read after the run.
func (n *Node) NeedsLiveMessages() bool {
	unread, inbox := n.unreadMessages(), &n.Run.Status.Ledger.Inbox
	if len(unread) == 0 {
		return false
	}
	oldest, older := oldestCreation(unread), 0
	for _, receipt := range inbox.Receipts {
		if receipt.Created.Before(&oldest) {
			older++
		}
	}
	mayHaveLostReceipt := inbox.ReceiptsDroppedThrough != nil && !oldest.After(inbox.ReceiptsDroppedThrough.Time)
	return mayHaveLostReceipt || older >= receiptBatch || len(inbox.Receipts) == v1.MaxReceipts
}

// NeedsStoredInputs reports whether the run has a restored message to read, which may be in its inbox already.
func (n *Node) NeedsStoredInputs() bool {
	return slices.ContainsFunc(n.unreadMessages(), isRestored)
}

func oldestCreation(messages []*v1.AgentMessage) metav1.Time {
	return slices.MinFunc(messages, compareCreation).CreationTimestamp
}

// dropReceipts lets go of those whose message has its outcome, or is gone. The receipts
// of the current second stay if there is room, or each further message of that second
// would cost a live read.
func (d *decision) dropReceipts(unread []*v1.AgentMessage) {
	if !d.MessagesAreLive || len(unread) == 0 {
		return
	}
	needed := sets.New[types.UID]()
	for _, message := range d.self.Messages {
		if !hasOutcome(message) {
			needed.Insert(message.UID)
		}
	}
	inbox, oldest := d.inbox(), oldestCreation(unread)
	crowded := len(inbox.Receipts)+len(unread) > v1.MaxReceipts
	inbox.Receipts = slices.DeleteFunc(inbox.Receipts, func(receipt v1.Receipt) bool {
		drop := !needed.Has(receipt.UID) && (crowded || receipt.Created.Before(&oldest))
		if drop && (inbox.ReceiptsDroppedThrough == nil || inbox.ReceiptsDroppedThrough.Before(&receipt.Created)) {
			inbox.ReceiptsDroppedThrough = &receipt.Created
		}
		return drop
	})
}

func (d *decision) forgetReceipts() {
	inbox := d.inbox()
	inbox.Receipts, inbox.ReceiptsDroppedThrough = nil, nil
	inbox.MessagesThrough, inbox.MessagesTaken, inbox.LastMessage, inbox.Refusals = 0, 0, 0, nil
}

// receiptFor returns what a run has done with a message, if it has read it.
func receiptFor(message *v1.AgentMessage, run *v1.AgentRun) (v1.Receipt, bool) {
	inbox := &run.Status.Ledger.Inbox
	if message.Status.Input > 0 {
		return v1.Receipt{Input: message.Status.Input}, true
	}
	if i := slices.IndexFunc(inbox.Receipts, func(receipt v1.Receipt) bool { return receipt.UID == message.UID }); i >= 0 {
		return inbox.Receipts[i], true
	}
	if i := slices.IndexFunc(inbox.Refusals, func(refusal v1.Refusal) bool { return refusal.Order == MessageOrder(message) }); i >= 0 {
		return v1.Receipt{Refusal: inbox.Refusals[i].Reason}, true
	}
	return v1.Receipt{Input: inbox.LastMessage}, readBeforeUpgrade(inbox, message)
}

// readBeforeUpgrade goes by the cursor that the first release kept in place of receipts.
func readBeforeUpgrade(inbox *v1.Inbox, message *v1.AgentMessage) bool {
	return inbox.MessagesThrough > 0 && MessageOrder(message) <= inbox.MessagesThrough
}

// retireCursor clears the first release's cursor once every message behind it has
// its outcome, and reports whether it is clear. Left in place, it would hide new
// messages after a move to an etcd with lower revisions.
func (d *decision) retireCursor() bool {
	inbox := d.inbox()
	if inbox.MessagesThrough == 0 {
		return true
	}
	if slices.ContainsFunc(d.self.Messages, func(message *v1.AgentMessage) bool {
		return addressedTo(message, d.self.Run) && !hasOutcome(message) && readBeforeUpgrade(inbox, message)
	}) {
		return false
	}
	d.forgetReceipts()
	inbox.ReceiptsDroppedThrough = new(d.stamp())
	return true
}
