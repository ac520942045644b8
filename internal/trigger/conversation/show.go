package conversation

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/markup"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// statusComment is the one comment that shows a run's state. Its id is empty if there is none yet.
type statusComment struct {
	id, body string
	request  request
	// live is set while it shows a run that is not done.
	live bool
}

// ownComment returns the comment whose signature begins with these words, and its other words. Anyone can write
// a signature, so only the trigger's own account counts.
func (d *decision) ownComment(thread Thread, words ...string) (forge.Event, []string) {
	for _, event := range thread.Events {
		signature := markup.Signature(event.Body)
		if event.Kind == forge.Commented && strings.EqualFold(event.Author.Login, d.Self) && len(signature) >= len(words) && slices.Equal(signature[:len(words)], words) {
			return event, signature[len(words):]
		}
	}
	return forge.Event{}, nil
}

func (d *decision) statusComment() statusComment {
	event, words := d.ownComment(d.home(), "status", d.Trigger.GetId())
	status := statusComment{id: event.ID, body: event.Body}
	if len(words) == 3 {
		at, _ := strconv.ParseInt(words[0], 10, 64)
		status.request, status.live = request{At: at, ID: words[1]}, words[2] == "true"
	}
	return status
}

func (d *decision) setStatus(status statusComment, text string, asked request, live bool) {
	body := markup.Sign(text, "status", d.Trigger.GetId(), fmt.Sprint(asked.At), cmp.Or(asked.ID, "-"), fmt.Sprint(live))
	if body != strings.TrimSpace(strings.ReplaceAll(status.body, "\r\n", "\n")) {
		d.plan.Posts = append(d.plan.Posts, Post{Ref: d.home().Ref, Replaces: status.id, Body: body})
	}
}

// questionMark tells the run's open question from all others. A model may give two questions one id.
func (d *decision) questionMark() string {
	return digest(d.Run.GetUid(), fmt.Sprint(d.Run.GetTurn()), d.Run.GetQuestion().GetId())
}

// questionComment returns the id of the comment that shows the run's open question, or nothing.
func (d *decision) questionComment() string {
	if d.Run.GetQuestion() == nil {
		return ""
	}
	for _, thread := range d.Threads {
		if event, _ := d.ownComment(thread, "question", d.questionMark()); event.ID != "" {
			return event.ID
		}
	}
	return ""
}

// show brings the forge up to date with the run: its state, and its question.
func (d *decision) show() {
	pull := cmp.Or(d.update.GetPullRequest(), d.Run.GetPullRequest())
	d.setStatus(d.statusComment(), d.defuse(statusText(d.Run, pull)), d.cursor.Request, !d.done())
	if question := d.Run.GetQuestion(); question != nil {
		where := d.Threads[len(d.Threads)-1]
		if !where.Open {
			where = d.home()
		}
		if d.questionComment() == "" {
			text := d.defuse(question.GetText()) + "\n\n_Reply with a comment to answer._"
			d.plan.Posts = append(d.plan.Posts, Post{Ref: where.Ref, Body: markup.Sign(text, "question", d.questionMark())})
		}
	}
	d.cursor.Shown = appearance(d.Run, pull, d.cursor)
}

func (d *decision) defuse(text string) string {
	// The API server has checked the address.
	repository, _ := repourl.Parse(d.Trigger.GetUrl())
	return markup.Defuse(text, d.Trigger.GetType(), repository)
}

// appearance stands for all that show writes.
func appearance(run *pb.FollowedRun, pull *pb.PullRequest, c cursor) string {
	return digest(statusText(run, pull), fmt.Sprint(run.GetTurn(), c.Request), run.GetQuestion().GetId())
}

// Stale reports whether the forge shows a run other than it is.
func Stale(run *pb.FollowedRun) bool {
	c := parseCursor(run.GetCursor())
	return c.Shown != appearance(run, run.GetPullRequest(), c)
}

// statusText leaves out status.message and any call that awaits approval: a repository has more readers than a cluster.
func statusText(run *pb.FollowedRun, pull *pb.PullRequest) string {
	phase := run.GetPhase()
	text := fmt.Sprintf("Run `%s`: **%s**", run.GetName(), run.GetPhaseLabel())
	switch phase {
	case phasePending:
		if reason := run.GetReason(); reason != "" && reason != reasonStarting {
			text += " (" + reason + ")"
		}
	case phaseError:
		text += fmt.Sprintf(" (%s). A comment, or setting the label anew, tries again.", run.GetReason())
	case phaseBlocked:
		if run.GetQuestion() == nil {
			text += ". It needs an approval in the cluster: `kubectl agentrun inbox`"
		} else {
			text += ". It needs an answer to its question."
		}
	case phaseCancelled:
		text += ". Setting the label anew brings it back."
	}
	if pull != nil {
		text += fmt.Sprintf("\n\nPull request: %s (%s, checks: %s)", pull.GetUrl(), strings.ToLower(pull.GetState()), strings.ToLower(cmp.Or(pull.GetChecks(), checksPending)))
	}
	if phase == phaseSuccess || run.GetReason() == reasonTaskFailed {
		text += "\n\n" + run.GetResult()
	}
	return text
}
