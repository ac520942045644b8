package agentrun

import (
	"cmp"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Past these, only a user or the parent can add to an inbox.
const (
	maxPendingInputs = 10_000
	maxPendingBytes  = 64 << 20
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

	// A handoff may still supply the prompt, which has to come first.
	if AwaitsHandoff(d.self.Run) || d.treeIsExpiring() || !d.retireCursor() {
		return
	}
	unread := d.self.unreadMessages()
	d.dropReceipts(unread)
	SortMessages(unread)
	endings := placeEndings(d.unheardEndings(), unread)
	for i, message := range unread {
		d.hear(endings[i])
		if len(d.inbox().Receipts) == v1.MaxReceipts {
			// There is room again once some messages have their status, and that brings the next decision.
			return
		}
		receipt := v1.Receipt{UID: message.UID, Created: message.CreationTimestamp}
		receipt.Input, receipt.Refusal = d.read(message)
		d.inbox().Receipts = append(d.inbox().Receipts, receipt)
	}
	d.hear(endings[len(unread)])
	d.dropGoneChildren()
}

func (d *decision) inbox() *v1.Inbox { return &d.status.Ledger.Inbox }

// accept numbers an input, and returns a mark for it.
func (d *decision) accept(input *pb.Input, cause v1.ResumeCause) *v1.InputMark {
	inbox := d.inbox()
	inbox.Accepted++
	inbox.PendingBytes += int64(len(input.GetText()))
	input.Number, input.AfterStop = inbox.Accepted, currentStop(d.status)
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
	if inbox.Taken == inbox.Accepted {
		inbox.PendingBytes = 0
	}
}

// muteInbox drops the marks that would start a turn. The inputs stay pending, and go
// with the next turn that something else starts.
func (d *decision) muteInbox() {
	inbox := d.inbox()
	inbox.Direct, inbox.Event, inbox.Success = nil, nil, nil
}

// read accepts a message and returns its number in the inbox, or says why it is refused.
func (d *decision) read(message *v1.AgentMessage) (number int64, refusal string) {
	inbox, spec := d.inbox(), message.Spec
	_, id := messageIdentity(message)
	stored := cmp.Or(d.StoredInputs[id], d.StoredInputs[inputID(message)])
	input := &pb.Input{Id: inputID(message), Kind: pb.Input_KIND_MESSAGE, From: spec.From, Text: spec.Text,
		User: cmp.Or(message.Status.User, User(message)), Interrupt: spec.Interrupt, Files: attachments(spec.Files)}
	// A trigger's reply to a question that is no longer open counts as an event, since its author would never learn of a refusal.
	late, revives := spec.Answers != "" && !d.awaitsAnswer(spec.Answers), message.Annotations[v1.RevivesAnnotation] != ""

	switch {
	case id == rejectedID:
		return 0, v1.ReasonRejectedBeforeRestore
	case stored > 0:
		return stored, ""
	case late && !revives:
		return 0, v1.ReasonNoSuchQuestion
	case spec.Approval != nil:
		if !d.awaitsApproval(spec.Approval.ID) {
			return 0, v1.ReasonNoSuchApproval
		}
		input.Kind = pb.Input_KIND_APPROVAL
		input.Approval = &pb.Approval{Id: spec.Approval.ID, Approved: spec.Approval.Decision == v1.Approve}
		inbox.Direct, d.approved = d.accept(input, v1.CauseUserInput), true
	case spec.From == "" && spec.Kind != v1.MessageEvent && !late:
		input.Kind = pb.Input_KIND_USER
		inbox.Direct = d.accept(input, v1.CauseUserInput)
	case spec.From != "" && spec.From == d.self.Run.Spec.Parent:
		inbox.Direct = d.accept(input, v1.CauseMessage)
	case inbox.Accepted-inbox.Taken >= maxPendingInputs || inbox.PendingBytes >= maxPendingBytes:
		return 0, v1.ReasonInboxFull
	default:
		inbox.Event = d.accept(input, v1.CauseMessage)
		if revives {
			inbox.LastReviving = input.GetNumber()
		}
	}
	return input.GetNumber(), ""
}

// awaitsAnswer is false once a user or the parent has said anything, since that answers the question.
func (d *decision) awaitsAnswer(id string) bool {
	return d.isBlockedOn(v1.BlockedOnQuestion, id) && d.inbox().Direct == nil
}

func (d *decision) awaitsApproval(id string) bool {
	return d.isBlockedOn(v1.BlockedOnApproval, id) && !d.approved
}

func (d *decision) isBlockedOn(kind v1.BlockedKind, id string) bool {
	action := d.status.BlockedAction
	return action != nil && action.Kind == kind && action.ID == id
}
