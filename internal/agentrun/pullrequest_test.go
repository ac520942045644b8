package agentrun_test

import (
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const repository = "https://git.example.com/team/app"

func (r *run) sees(number int64, state v1.PullRequestState, checks v1.ChecksState) *run {
	r.submit(agentrun.PullRequestSeen{PullRequest: v1.PullRequest{Repository: repository, Number: number, State: state, Checks: checks, Trigger: "app"}})
	return r
}

// news is an event that may bring back a run that has finished.
func (r *run) news(text string) *run {
	r.w.together(func() { r.signal(text).Annotations = map[string]string{v1.RevivesAnnotation: "true"} })
	return r
}

func TestPullRequests(t *testing.T) {
	rules{
		"news brings back a run that has finished, and another event does not": func(w *world) {
			r := w.working().finish("done")
			r.signal("other")
			r.is(v1.PhaseSuccess).news("CI failed").is(v1.PhaseInProgress).take().finish("fixed")
			r.signal("another")
			r.is(v1.PhaseSuccess)
		},
		"news that came during the last turn is not lost": func(w *world) {
			w.working().news("CI failed").finish("done").is(v1.PhaseInProgress)
		},
		"news brings back a run that has failed": func(w *world) {
			w.working().end(finished("no", false)).news("merged").is(v1.PhaseInProgress)
		},
		"news answers no question": func(w *world) {
			question := &pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{Id: "q", Text: "Which?"}}}
			w.working().end(question).news("CI passed").is(v1.PhaseBlocked)
		},
		"a reply on the forge answers its own question, and is an event beside any other": func(w *world) {
			r := w.working().end(&pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{Id: "second", Text: "Which?"}}})
			reply := func(question string) *run {
				w.together(func() {
					message := r.tell("That one.")
					message.Annotations, message.Spec.Answers = map[string]string{v1.RevivesAnnotation: "true"}, question
				})
				return r
			}
			before := r.Status.Ledger.Inbox.Accepted
			reply("first").is(v1.PhaseBlocked)
			equal(w, "inputs", r.Status.Ledger.Inbox.Accepted, before+1)
			reply("second").is(v1.PhaseInProgress)
		},
		"news does not undo a cancel": func(w *world) {
			w.working().edit(cancels(v1.CancelSelf)).edit(cancels("")).news("CI passed").is(v1.PhaseCancelled)
		},
		"no TTL runs while a pull request is open": func(w *world) {
			r := w.working(ttl(60)).sees(1, v1.PullRequestOpen, "").finish("done")
			w.pass(time.Hour)
			equal(w, "runs", len(w.runs), 1)
			r.sees(1, v1.PullRequestMerged, "")
			w.pass(time.Hour)
			equal(w, "runs", len(w.runs), 0)
		},
		"unless nothing follows it": func(w *world) {
			w.working(ttl(60)).sees(1, v1.PullRequestOpen, "").finish("done").submit(agentrun.Followed{Repository: repository})
			w.pass(time.Hour)
			equal(w, "runs", len(w.runs), 0)
		},
		"status keeps the latest pull request of a repository, with its checks": func(w *world) {
			r := w.working().sees(1, v1.PullRequestOpen, "").sees(2, v1.PullRequestOpen, v1.ChecksFailed).sees(2, v1.PullRequestOpen, "").sees(1, v1.PullRequestMerged, "")
			equal(w, "the pull requests", r.Status.PullRequests, []v1.PullRequest{{Repository: repository, Number: 2, State: v1.PullRequestOpen, Checks: v1.ChecksFailed, Trigger: "app"}})
		},
		"a trigger's question blocks only a run at rest, until a person answers": func(w *world) {
			r, question := w.working(), agentrun.Escalation{ID: "checks", Text: "How should I go on?"}
			r.submit(question)
			r.is(v1.PhaseInProgress).wait().submit(question)
			r.is(v1.PhaseBlocked).tell("Skip it.")
			r.is(v1.PhaseInProgress)
		},
		"a run that its trigger has queued starts once that lets it": func(w *world) {
			var r *run
			w.together(func() {
				r = w.create("p").mark(metav1.ObjectMeta{Annotations: map[string]string{v1.QueuedAnnotation: "true"}})
			})
			r.is(v1.PhasePending, v1.ReasonQueued).mark(metav1.ObjectMeta{}).boot().is(v1.PhaseInProgress)
		},
	}.check(t)
}
