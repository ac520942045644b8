package conversation

import (
	"fmt"
	"slices"

	"agentrun.dev/agentrun/internal/forge"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func (d *decision) tell(news *pb.News) { d.update.News = append(d.update.News, news) }

// followLabel cancels a run when its label goes, and brings it back when the label is set again.
func (d *decision) followLabel() {
	if len(d.Threads) == 0 || d.Run.GetSubject() == nil {
		return
	}
	if asked, found := d.latestRequest(); found && asked.At.Unix() >= d.cursor.Request.At {
		d.cursor.Request = request{At: asked.At.Unix(), ID: asked.ID}
	}
	switch label, stands := d.labelling(); {
	case stands && label.ID != d.cursor.Label:
		d.cursor.Label, d.cursor.Pull.Failures = label.ID, 0
		if d.Run.GetCancel() {
			d.update.Cancel = new(false)
		}
		d.tell(&pb.News{Id: label.ID, User: label.Author.Login, Text: d.relabelled(label)})
	case d.cursor.Label != "" && !d.home().HasLabel(d.Trigger.GetLabel()):
		d.cursor.Label = ""
		// Labels are often tidied away after a merge, which the run should still end with.
		if d.Pull == nil || d.Pull.State != forge.PullMerged {
			d.update.Cancel = new(true)
		}
	}
}

// relayPeople passes on what those who may steer have said, in the order that they said it. Only the first
// words after a question's comment answer it: whoever wrote before that cannot have read it.
func (d *decision) relayPeople() {
	type placed struct {
		forge.Event
		thread Thread
	}
	var unknown []placed
	question := d.questionComment()
	for _, thread := range d.Threads {
		for _, event := range thread.Events {
			closesIssue := event.Kind == forge.Closed && !thread.Open && d.Pull == nil && d.trusts(event.Author)
			if event.ID == question || !d.cursor.knows(event) && (closesIssue || d.spoken(event)) {
				unknown = append(unknown, placed{event, thread})
			}
		}
	}
	slices.SortStableFunc(unknown, func(a, b placed) int { return a.At.Compare(b.At) })
	var dealtWith []forge.Event
	var answers string
	for _, event := range unknown {
		if event.ID == question {
			answers = d.Run.GetQuestion().GetId()
			continue
		}
		dealtWith = append(dealtWith, event.Event)
		over := d.done() && !slices.ContainsFunc(d.Threads, func(thread Thread) bool { return thread.Open })
		switch {
		// A word of thanks after the merge is not worth a model call.
		case over && !d.mentioned(event.Event):
		case event.Kind == forge.Closed:
			d.tell(&pb.News{Id: event.ID, Text: fmt.Sprintf("%s closed %s. Stop, and finish your task.", event.Author.Login, event.thread.Ref)})
		default:
			d.cursor.Pull.Failures = 0
			d.tell(&pb.News{Id: event.ID, User: event.Author.Login, Text: words(event.Event, event.thread.Ref), Answers: answers})
			answers = ""
		}
	}
	d.cursor.note(dealtWith)
}
