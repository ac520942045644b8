// Package conversation decides what passes between one issue, with its pull request, and its run.
// It compares the forge's state with what the run has been told, and has no client, clock or I/O.
package conversation

import (
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/markup"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Facts are all that is known of one conversation. Decide changes none of them.
type Facts struct {
	Trigger *pb.ForgeTrigger
	// Self is the login that the trigger posts as.
	Self string
	// Run is nil if there is none.
	Run *pb.FollowedRun
	// Threads are the issue and its pull request, or one of the two. The first has the comment
	// that shows the run's state. With none, only the pull request's checks and state are judged.
	Threads []Thread
	// Pull is nil if there is no pull request.
	Pull *Pull
	// Writers holds the logins of those in the threads who may push.
	Writers map[string]bool
	// TextLost is set if Plan.ByStranger calls for the first thread's earlier text, and that cannot be had.
	TextLost bool
}

// Thread is an issue or a pull request, with what was said and done there.
type Thread struct {
	forge.Issue
	Events []forge.Event
}

// Pull is a pull request with its head's checks.
type Pull struct {
	forge.PullRequest
	Checks []forge.Check
	// Steady is how long the head, its checks and Conflicts have been seen as they are.
	Steady time.Duration
	// Protected, PushedBy and Logs cost requests, and matter only to a plan that starts or tells a run.
	Protected bool
	PushedBy  string
	// Logs holds the end of failed checks' logs, by name.
	Logs map[string]string
}

// Plan is what follows from the facts. Posts are made first.
type Plan struct {
	Posts []Post
	// Start is for Request, the label or the mention that asks for a run.
	Start   *pb.StartRunRequest
	Request forge.Event
	// ByStranger says that the subject's author may not steer, so that only its text as of Request may start a run.
	ByStranger bool
	Update     *pb.UpdateRunRequest
	// TellsChecks and NewHead say that the news would gain from Pull.Logs, and from Pull.PushedBy.
	TellsChecks, NewHead bool
	// Deferred is set if a run would start, were the trigger not suspended.
	Deferred bool
	// RevisitIn is when time alone may change the plan. Zero means never.
	RevisitIn time.Duration
}

// Post is a comment to write.
type Post struct {
	Ref forge.Ref
	// Replaces is the id of the comment to edit, if it is not a new one.
	Replaces string
	Body     string
}

type decision struct {
	Facts
	plan   Plan
	cursor cursor
	update *pb.UpdateRunRequest
}

// Decide applies every rule once.
func Decide(facts Facts) Plan {
	d := &decision{Facts: facts}
	if d.Run == nil {
		d.start()
		return d.plan
	}
	d.cursor, d.update = parseCursor(d.Run.GetCursor()), &pb.UpdateRunRequest{Name: d.Run.GetName(), Uid: d.Run.GetUid()}
	d.followLabel()
	d.relayPeople()
	d.followPull()
	d.mentionPush()
	// News is about to change the run's state, which would make the comment stale at once.
	if len(d.update.GetNews()) == 0 && len(d.Threads) > 0 {
		d.show()
	}
	d.update.Cursor = d.cursor.String()
	if u := d.update; len(u.GetNews()) > 0 || u.Cancel != nil || u.GetPullRequest() != nil || u.GetCursor() != parseCursor(d.Run.GetCursor()).String() {
		d.plan.Update = u
	}
	return d.plan
}

// Abandon ends the conversation of a run whose issue or pull request has been deleted.
func Abandon(run *pb.FollowedRun) *pb.UpdateRunRequest {
	c := parseCursor(run.GetCursor())
	update := &pb.UpdateRunRequest{Name: run.GetName(), Uid: run.GetUid(), Cancel: new(true)}
	if pull := run.GetPullRequest(); pull.GetState() == string(forge.PullOpen) {
		update.PullRequest = &pb.PullRequest{Url: pull.GetUrl(), Number: pull.GetNumber(), State: string(forge.PullClosed)}
	}
	c.Shown = appearance(run, run.GetPullRequest(), c)
	update.Cursor = c.String()
	return update
}

func (d *decision) home() Thread { return d.Threads[0] }

// trusts reports whether a user may steer a run.
func (d *decision) trusts(user forge.User) bool {
	if user.Bot {
		return slices.ContainsFunc(d.Trigger.GetAllowBots(), func(name string) bool {
			return strings.EqualFold(strings.TrimSuffix(name, "[bot]"), strings.TrimSuffix(user.Login, "[bot]"))
		})
	}
	return d.Writers[user.Login]
}

// Speakers lists the people whose right to push Decide needs to know.
func Speakers(facts Facts) (users []forge.User) {
	add := func(user forge.User) {
		if !user.Bot && !slices.Contains(users, user) {
			users = append(users, user)
		}
	}
	d, told := decision{Facts: facts}, parseCursor(facts.Run.GetCursor())
	if facts.Run == nil && !d.mayBeAsked() {
		return nil
	}
	add(d.home().Author)
	for _, thread := range facts.Threads {
		for _, event := range thread.Events {
			if !signed(event) && (!told.knows(event) || event.Kind == forge.LabelAdded || d.mentioned(event)) {
				add(event.Author)
			}
		}
	}
	return users
}

// signed reports whether agentrun wrote an event. Its author does not tell: the token may be a reviewer's.
func signed(event forge.Event) bool {
	if event.Body == "" && len(event.Lines) > 0 {
		return !slices.ContainsFunc(event.Lines, func(line forge.LineComment) bool { return markup.Signature(line.Body) == nil })
	}
	return markup.Signature(event.Body) != nil
}

// spoken reports whether an event is the words of someone who may steer.
func (d *decision) spoken(event forge.Event) bool {
	said := markup.Visible(event.Body) != "" || event.Verdict != "" || len(event.Lines) > 0
	return (event.Kind == forge.Commented || event.Kind == forge.Reviewed) && said && !signed(event) && d.trusts(event.Author)
}

func (d *decision) mentioned(event forge.Event) bool {
	name := d.Trigger.GetMention()
	return markup.Mentions(event.Body, name) || slices.ContainsFunc(event.Lines, func(line forge.LineComment) bool { return markup.Mentions(line.Body, name) })
}
