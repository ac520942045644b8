package agentrun

import (
	"cmp"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Past these, only a user or the parent can add to an inbox.
const (
	maxPendingInputs = 10_000
	maxPendingBytes  = 64 << 20
	maxRefusals      = 64
)

// collectInputs accepts what is new, in every phase: once an input is in the
// store, the object that it came from may go.
func (d *decision) collectInputs() {
	if d.StoreFault != "" {
		d.fault = &Fault{Reason: v1.ReasonStoreUnavailable, Message: "cannot store new input: " + d.StoreFault}
		d.reached(d.now.Add(retryInterval))
		return
	}
	d.collectHandoff()
	d.collectPrompt()

	unread, endings := d.self.unreadMessages(), d.unheardEndings()
	if len(unread) > 0 {
		// Messages that include a newer one are fresh enough to include each refused one.
		d.forgetSettledRefusals()
	}
	for _, message := range unread {
		order := MessageOrder(message)
		// An ending goes after the messages sent before it, and before any sent later.
		for len(endings) > 0 && endings[0].AfterMessage < order {
			d.hear(endings[0])
			endings = endings[1:]
		}
		if len(d.inbox().Refusals) == maxRefusals {
			return
		}
		d.read(message)
	}
	for _, ending := range endings {
		d.hear(ending)
	}
	d.dropGoneChildren()
}

func (d *decision) inbox() *v1.Inbox { return &d.status.Ledger.Inbox }

// accept numbers an input, and returns a mark for it.
func (d *decision) accept(input *pb.Input, cause v1.ResumeCause) *v1.InputMark {
	inbox := d.inbox()
	inbox.Accepted++
	inbox.PendingBytes += int64(len(input.GetText()))
	input.Number = inbox.Accepted
	d.plan.Inputs = append(d.plan.Inputs, input)
	return &v1.InputMark{Number: inbox.Accepted, Resume: v1.Resume{Cause: cause, From: input.GetFrom()}}
}

// take notes that the inputs up to a number have gone to a turn.
func (d *decision) take(through int64) {
	inbox := d.inbox()
	if through = min(through, inbox.Accepted); through <= inbox.Taken {
		return
	}
	inbox.Taken = through
	for _, mark := range []**v1.InputMark{&inbox.Direct, &inbox.Event, &inbox.Success} {
		if *mark != nil && (*mark).Number <= inbox.Taken {
			*mark = nil
		}
	}
	if inbox.Taken >= inbox.LastMessage {
		inbox.MessagesTaken = inbox.MessagesThrough
	}
	if inbox.Taken == inbox.Accepted {
		inbox.PendingBytes = 0
	}
}

// muteInbox keeps what is pending for the next turn, without letting it start one.
func (d *decision) muteInbox() {
	inbox := d.inbox()
	inbox.Direct, inbox.Event, inbox.Success = nil, nil, nil
}

// unreadMessages returns, in order, the messages that the run has neither accepted nor refused.
func (n *Node) unreadMessages() []*v1.AgentMessage {
	var unread []*v1.AgentMessage
	for _, message := range n.Messages {
		if addressedTo(message, n.Run) && !message.Status.Phase.Settled() &&
			MessageOrder(message) > n.Run.Status.Ledger.Inbox.MessagesThrough {
			unread = append(unread, message)
		}
	}
	slices.SortFunc(unread, func(a, b *v1.AgentMessage) int { return cmp.Compare(MessageOrder(a), MessageOrder(b)) })
	return unread
}

// read accepts or refuses one message.
func (d *decision) read(message *v1.AgentMessage) {
	inbox, spec := d.inbox(), message.Spec
	inbox.MessagesThrough = MessageOrder(message)
	input := &pb.Input{Id: string(message.UID), Kind: pb.Input_KIND_MESSAGE, From: spec.From, Text: spec.Text}

	switch {
	case spec.Answers != "" && !d.awaitsAnswer(spec.Answers):
		d.refuse(v1.ReasonNoSuchQuestion)
		return
	case spec.Approval != nil:
		if !d.awaitsApproval(spec.Approval.ID) {
			d.refuse(v1.ReasonNoSuchApproval)
			return
		}
		input.Kind = pb.Input_KIND_APPROVAL
		input.Approval = &pb.Approval{Id: spec.Approval.ID, Approved: spec.Approval.Decision == v1.Approve}
		inbox.Direct, d.approved = d.accept(input, v1.CauseUserInput), true
	case spec.From == "" && spec.Kind != v1.MessageEvent:
		input.Kind = pb.Input_KIND_USER
		inbox.Direct = d.accept(input, v1.CauseUserInput)
	case spec.From != "" && spec.From == d.self.Run.Spec.Parent:
		inbox.Direct = d.accept(input, v1.CauseMessage)
	case inbox.Accepted-inbox.Taken >= maxPendingInputs || inbox.PendingBytes >= maxPendingBytes:
		d.refuse(v1.ReasonInboxFull)
		return
	default:
		inbox.Event = d.accept(input, v1.CauseMessage)
	}
	inbox.LastMessage = inbox.Accepted
}

func (d *decision) awaitsApproval(id string) bool {
	action := d.status.BlockedAction
	return action != nil && action.Kind == v1.BlockedOnApproval && action.ID == id && !d.approved
}

// awaitsAnswer is false once a user or the parent has said anything, since that answers the question.
func (d *decision) awaitsAnswer(id string) bool {
	action := d.status.BlockedAction
	return action != nil && action.Kind == v1.BlockedOnQuestion && action.ID == id && d.inbox().Direct == nil
}

func (d *decision) refuse(reason string) {
	inbox := d.inbox()
	inbox.Refusals = append(inbox.Refusals, v1.Refusal{Order: inbox.MessagesThrough, Reason: reason})
}

func (d *decision) forgetSettledRefusals() {
	inbox := d.inbox()
	inbox.Refusals = slices.DeleteFunc(inbox.Refusals, func(refusal v1.Refusal) bool {
		return !slices.ContainsFunc(d.self.Messages, func(message *v1.AgentMessage) bool {
			return MessageOrder(message) == refusal.Order && !message.Status.Phase.Settled()
		})
	})
}
