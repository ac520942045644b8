package v1

import (
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

// Ledger is the operator's own record of a run. It is what makes each input
// arrive exactly once, whatever crashes. It has no schema in the CRD: only
// the operator writes it, and checking it made each status write slower.
type Ledger struct {
	// uid is the metadata.uid that this status was written for.
	UID types.UID `json:"uid,omitempty"`

	// revision counts the writes of this status. Unlike resourceVersion, it goes on in another cluster.
	Revision int64 `json:"revision,omitempty"`

	// restore is set in a run that was restored from a backup.
	Restore *Restore `json:"restore,omitempty"`

	// parentUID is the UID of the parent that the run started under.
	ParentUID types.UID `json:"parentUID,omitempty"`

	// rootUID is the UID of a child's root, under which the tree's files are stored.
	RootUID types.UID `json:"rootUID,omitempty"`

	// inbox sums up the run's inputs, whose texts are in the store.
	Inbox Inbox `json:"inbox,omitzero"`

	// endings are the latest ending and any that the parent has not stored yet.
	Endings []Ending `json:"endings,omitempty"`

	// outbox holds the notifications that configured receivers have not taken yet.
	Outbox Outbox `json:"outbox,omitzero"`

	// lastSent is the last message that the agent sent.
	LastSent *SentMessage `json:"lastSent,omitempty"`

	// recentlySent holds short hashes of the last messages' names, so that a repeat is not counted.
	RecentlySent []string `json:"recentlySent,omitempty"`

	// segments is how many transcript segments are known to be stored.
	Segments int64 `json:"segments,omitempty"`

	// baseCheckpoint names the parent's files that a child started from.
	BaseCheckpoint string `json:"baseCheckpoint,omitempty"`

	// checkpoint names the run's files as last reported.
	Checkpoint string `json:"checkpoint,omitempty"`

	// deletedUsage is what deleted descendants had used.
	DeletedUsage Usage `json:"deletedUsage,omitzero"`

	// usageDay is the day that the run's model calls now count toward.
	UsageDay *UsageDay `json:"usageDay,omitempty"`

	// outputReminders counts the turns in a row that ended without the output that spec.outputSchema asks for.
	OutputReminders int32 `json:"outputReminders,omitempty"`
}

// UsageDay marks where in a run's usage a day began.
type UsageDay struct {
	// date is the day in UTC, as 2006-01-02.
	Date string `json:"date"`

	// before is what the run had used before that day.
	Before Usage `json:"before,omitzero"`

	// cost is what the day's calls came to, as far as they had a price.
	Cost Amount `json:"cost,omitempty"`
}

// Restore records that a run was restored from a backup.
type Restore struct {
	// id is the UID that the run had when it was first created. Its data is stored
	// under that, and its parent and children know it by that.
	ID types.UID `json:"id"`

	// time is when it was last restored.
	Time metav1.Time `json:"time"`
}

// Inbox sums up a run's inputs, which are numbered from 1.
type Inbox struct {
	// accepted is the number of the last input.
	Accepted int64 `json:"accepted,omitempty"`

	// taken is the number of the last input that went to a turn. Later ones are pending.
	Taken int64 `json:"taken,omitempty"`

	// pendingBytes is the size of the texts accepted since nothing was last pending.
	PendingBytes int64 `json:"pendingBytes,omitempty"`

	// head names the stored batch with the last input. Each batch names the one before.
	Head string `json:"head,omitempty"`

	// carried is the batch that head names, if it is small, until the store is known to have it.
	Carried []byte `json:"carried,omitempty"`

	// direct is the last pending input from a user or the parent. Like success and
	// event, it is unset if that input may not start a turn, as after a cancel.
	Direct *InputMark `json:"direct,omitempty"`

	// success is the last pending success of a child.
	Success *InputMark `json:"success,omitempty"`

	// event is the last pending input of any other kind.
	Event *InputMark `json:"event,omitempty"`

	// lastReviving is the number of the last event that may bring back a run that has finished.
	LastReviving int64 `json:"lastReviving,omitempty"`

	// receipts say what became of the AgentMessages that were read last. One is
	// dropped only after its message's own status says the same.
	Receipts []Receipt `json:"receipts,omitempty"`

	// receiptsDroppedThrough is the latest creation time of a message whose receipt was dropped.
	ReceiptsDroppedThrough *metav1.Time `json:"receiptsDroppedThrough,omitempty"`

	// messagesThrough is the order of the last AgentMessage that an earlier version of
	// the operator read. It and the three fields below are cleared after an upgrade.
	MessagesThrough int64 `json:"messagesThrough,omitempty"`

	// messagesTaken is the order up to which no AgentMessage is pending.
	MessagesTaken int64 `json:"messagesTaken,omitempty"`

	// lastMessage is the number of the last input that came from an AgentMessage.
	LastMessage int64 `json:"lastMessage,omitempty"`

	// refusals are the refused AgentMessages whose own status may not say so yet.
	Refusals []Refusal `json:"refusals,omitempty"`
}

// MaxCarriedBytes is the largest batch of inputs that status carries.
const MaxCarriedBytes = 2 << 10

// MaxReceipts is the most receipts that an inbox holds.
const MaxReceipts = 500

// Receipt records that a run has accepted or refused an AgentMessage.
type Receipt struct {
	// uid of the message.
	UID types.UID `json:"uid"`

	// created is the message's creation time.
	Created metav1.Time `json:"created"`

	// input is the number that the message has in the inbox, if it was accepted.
	Input int64 `json:"input,omitempty"`

	// refusal is the reason for the message's status, if it was refused.
	Refusal string `json:"refusal,omitempty"`
}

// InputMark points at an input.
type InputMark struct {
	// number of the input.
	Number int64 `json:"number"`

	Resume `json:",inline"`
}

// Refusal records why a run did not accept an AgentMessage.
type Refusal struct {
	// order of the message.
	Order int64 `json:"order"`

	// reason for the message's status.
	Reason string `json:"reason"`
}

// Ending is a lifecycle event for a run's parent.
type Ending struct {
	// number counts the run's endings from 1.
	Number int32 `json:"number"`

	// phase that the run was in.
	Phase Phase `json:"phase"`

	// text is the result, the question or the reason.
	Text string `json:"text,omitempty"`

	// messagesSent is how many messages the agent had sent by then.
	MessagesSent int64 `json:"messagesSent,omitempty"`

	// afterMessage was set by earlier versions of the operator, and is not read.
	AfterMessage int64 `json:"afterMessage,omitempty"`
}

// SentMessage identifies an AgentMessage that an agent sent.
type SentMessage struct {
	// name of the message.
	Name string `json:"name"`

	// created is the message's creation time.
	Created metav1.Time `json:"created,omitzero"`

	// order of the message.
	Order int64 `json:"order"`
}
