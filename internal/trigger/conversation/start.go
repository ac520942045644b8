package conversation

import (
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// labelling returns the event that set the trigger's label, if it stands and was set by someone who may steer.
func (d *decision) labelling() (forge.Event, bool) {
	home, label := d.home(), d.Trigger.GetLabel()
	for _, event := range slices.Backward(home.Events) {
		if event.Kind == forge.LabelAdded && strings.EqualFold(event.Label, label) {
			return event, home.HasLabel(label) && d.trusts(event.Author)
		}
	}
	return forge.Event{}, false
}

// mayBeAsked reports whether the subject has the label or a mention, from whomever.
func (d *decision) mayBeAsked() bool {
	home := d.home()
	return home.HasLabel(d.Trigger.GetLabel()) || d.mentioned(forge.Event{Body: home.Body}) || slices.ContainsFunc(home.Events, d.mentioned)
}

// latestRequest returns the newest label or mention that asks for a run. A label is a
// state, and counts whenever it was set. A mention from before the trigger does not.
func (d *decision) latestRequest() (latest forge.Event, found bool) {
	home := d.home()
	if label, ok := d.labelling(); ok {
		latest, found = label, true
	}
	opening := forge.Event{ID: "opened", Kind: forge.Commented, Author: home.Author, At: home.CreatedAt, Body: home.Body}
	for _, event := range slices.Concat([]forge.Event{opening}, home.Events) {
		if event.At.Unix() >= d.Trigger.GetCreatedAt() && !event.At.Before(latest.At) && d.spoken(event) && d.mentioned(event) {
			latest, found = event, true
		}
	}
	return latest, found
}

// start decides on a subject without a run. The comment that shows a run's state says which
// request that run had, and so keeps a run that was deleted from starting again.
func (d *decision) start() {
	home, status := d.home(), d.statusComment()
	asked, found := d.latestRequest()
	dealtWith := asked.At.Unix() < status.request.At || asked.ID == status.request.ID
	if !found || dealtWith || !home.Open {
		if status.live {
			d.setStatus(status, "The run was deleted. Ask again to start a new one.", status.request, false)
		}
		return
	}
	if d.Trigger.GetSuspend() {
		d.plan.Deferred = true
		return
	}
	d.plan.Request, d.cursor.Request = asked, request{At: asked.At.Unix(), ID: asked.ID}
	d.plan.ByStranger = !d.trusts(home.Author)
	if refusal := d.refusal(); refusal != "" {
		d.setStatus(status, "No run was started. "+refusal, d.cursor.Request, false)
		return
	}
	if label, ok := d.labelling(); ok {
		d.cursor.Label = label.ID
	}
	d.cursor.note(slices.DeleteFunc(slices.Clone(home.Events), func(event forge.Event) bool { return !d.spoken(event) }))
	subject := &pb.Subject{Number: home.Number}
	if pull := d.Pull; pull != nil {
		subject.Branch = pull.Branch
		// Checks that have ended are in the prompt, and no news.
		d.cursor.Pull = pullCursor{Number: pull.Number, Head: pull.Head}
		if sumUp(pull.Checks) != checksPending {
			d.cursor.Pull.Checks = outcome(pull)
		}
	}
	d.plan.Start = &pb.StartRunRequest{Subject: subject, Text: d.prompt(asked), User: asked.Author.Login, Cursor: d.cursor.String()}
}

func (d *decision) refusal() string {
	switch {
	case d.Pull != nil && d.Pull.FromFork:
		return "This pull request comes from a fork, whose code must not run with this repository's credentials."
	case d.Pull != nil && d.Pull.Protected:
		return "This pull request's branch is protected, and an agent may not push to it."
	case d.TextLost:
		return "The text may have been changed after a run was asked for, and the earlier text cannot be had. Read it again, and then set the label anew."
	}
	return ""
}
