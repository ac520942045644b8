package conversation

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/markup"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxFixes is how many fixes in a row may fail before a person is asked.
	maxFixes = 3
	// noChecksPatience, in settling times, gives CI time to notice a push.
	noChecksPatience = 4
)

func sumUp(checks []forge.Check) string {
	has := func(state forge.CheckState) bool {
		return slices.ContainsFunc(checks, func(check forge.Check) bool { return check.State == state })
	}
	switch {
	case len(checks) == 0:
		return checksNone
	case has(forge.CheckPending):
		return checksPending
	case has(forge.CheckFailed):
		return checksFailed
	}
	return checksPassed
}

// Failed returns the checks that have failed, by name.
func (p *Pull) Failed() []forge.Check {
	failed := slices.DeleteFunc(slices.Clone(p.Checks), func(check forge.Check) bool { return check.State != forge.CheckFailed })
	slices.SortFunc(failed, func(a, b forge.Check) int { return strings.Compare(a.Name, b.Name) })
	return failed
}

// Fingerprint differs whenever Steady must start from zero.
func (p *Pull) Fingerprint() string {
	var checks []string
	for _, check := range p.Checks {
		checks = append(checks, check.Name+" "+string(check.State))
	}
	slices.Sort(checks)
	return digest(append(checks, p.Head, fmt.Sprint(p.Conflicts))...)
}

// outcome stands for what is worth a wake. One more check that passes, or a repeat that fails again, is not.
func outcome(pull *Pull) string {
	parts := []string{pull.Head, sumUp(pull.Checks)}
	for _, check := range pull.Failed() {
		parts = append(parts, check.Name)
	}
	return digest(parts...)
}

// steady reports whether the pull request has stood for so many settling times, and else plans a visit.
func (d *decision) steady(times int) bool {
	left := time.Duration(times)*time.Duration(d.Trigger.GetSettleSeconds())*time.Second - d.Pull.Steady
	if left > 0 && (d.plan.RevisitIn == 0 || left < d.plan.RevisitIn) {
		d.plan.RevisitIn = left
	}
	return left <= 0
}

func (d *decision) followPull() {
	pull, told, known := d.Pull, &d.cursor.Pull, d.Run.GetPullRequest()
	if pull == nil {
		return
	}
	if told.Number != pull.Number {
		*told = pullCursor{Number: pull.Number}
	}
	entry := &pb.PullRequest{Url: pull.URL, Number: pull.Number, State: string(pull.State), Checks: known.GetChecks()}
	if pull.State == forge.PullOpen {
		told.Ended, entry.Checks = "", d.followChecks()
		if pull.Conflicts && told.ConflictHead != pull.Head && d.steady(1) {
			told.ConflictHead = pull.Head
			d.tell(&pb.News{Id: fmt.Sprint("conflict-", pull.Number, "-", pull.Head), Revives: true, Text: conflictText(pull)})
		}
	} else if told.Ended != pull.State {
		told.Ended = pull.State
		told.Endings++
		d.tell(&pb.News{Id: fmt.Sprint("ending-", pull.Number, "-", told.Endings), Revives: true, Text: endingText(pull)})
	}
	if !proto.Equal(entry, known) {
		d.update.PullRequest = entry
	}
}

// followChecks tells the run of checks that have settled, and returns what its status should say of them.
func (d *decision) followChecks() string {
	pull, told := d.Pull, &d.cursor.Pull
	state, patience := sumUp(pull.Checks), 1
	if state == checksNone {
		patience = noChecksPatience
	}
	if state == checksPending || told.Checks == outcome(pull) {
		return state
	}
	if !d.steady(patience) {
		return checksPending
	}
	failures := told.Failures
	if state != checksFailed {
		failures = 0
	} else if told.FailedHead != pull.Head {
		failures++
	}
	// The first failure is of the work itself, and the others are of fixes.
	givesUp := failures > maxFixes
	if givesUp {
		switch d.Run.GetPhase() {
		case phasePending, phaseInProgress:
			// Only a run at rest can be blocked.
			return checksPending
		case phaseWaiting, phaseSuccess:
			d.update.Ask = &pb.Question{Id: "checks-" + pull.Head, Text: giveUpText(pull)}
		}
		failures = 0
	}
	told.Checks, told.Failures, told.FailedHead = outcome(pull), failures, ""
	if state == checksFailed {
		told.FailedHead = pull.Head
	}
	told.Reports++
	d.plan.TellsChecks = true
	d.tell(&pb.News{Id: fmt.Sprint("checks-", told.Checks, "-", told.Reports), Revives: !givesUp, Text: checksText(pull)})
	return state
}

// mentionPush adds to the first news that someone else has pushed, which is not worth a wake of its own.
func (d *decision) mentionPush() {
	pull, told := d.Pull, &d.cursor.Pull
	if pull == nil || len(d.update.GetNews()) == 0 || told.Head == pull.Head {
		return
	}
	if d.plan.NewHead = true; pull.PushedBy == "" {
		return
	}
	told.Head = pull.Head
	// A run may have another credential than the trigger, and has then opened the pull request with that.
	own := strings.EqualFold(pull.PushedBy, d.Self) || slices.ContainsFunc(d.Threads, func(thread Thread) bool {
		return thread.Pull && thread.Author.Login == pull.PushedBy && markup.Signature(thread.Body) != nil
	})
	if !own && pull.State == forge.PullOpen {
		d.update.News[0].Text += "\n\n" + pushText(pull)
	}
}

// Unsettled reports whether a run's pull request may bring news that does not count as an update on the forge.
func Unsettled(run *pb.FollowedRun) bool {
	checks := run.GetPullRequest().GetChecks()
	return Open(run) && (checks == "" || checks == checksPending)
}

// Open reports whether a run has an open pull request.
func Open(run *pb.FollowedRun) bool { return run.GetPullRequest().GetState() == string(forge.PullOpen) }
