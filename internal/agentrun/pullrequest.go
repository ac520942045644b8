package agentrun

import (
	"encoding/json"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/repourl"
)

// PullRequestSeen is what a worker or a listener has learned of one of the run's pull requests.
type PullRequestSeen struct{ v1.PullRequest }

// Followed says which trigger, if any, now follows the run's pull request in a repository.
type Followed struct{ Repository, Trigger string }

// Escalation is a trigger's question to a person, on behalf of a run at rest.
type Escalation struct{ ID, Text string }

func (PullRequestSeen) isReport() {}
func (Followed) isReport()        {}
func (Escalation) isReport()      {}

// SubjectOf returns what a trigger started a run for, or nil.
func SubjectOf(run *v1.AgentRun) *v1.Subject {
	var subject v1.Subject
	if text := run.Annotations[v1.SubjectAnnotation]; text == "" || json.Unmarshal([]byte(text), &subject) != nil {
		return nil
	}
	return &subject
}

// PullRequestIn returns the status's latest pull request in a repository, or nil.
func PullRequestIn(status *v1.AgentRunStatus, repository string) *v1.PullRequest {
	i := slices.IndexFunc(status.PullRequests, func(pull v1.PullRequest) bool { return repourl.Same(pull.Repository, repository) })
	if i < 0 {
		return nil
	}
	return &status.PullRequests[i]
}

func (d *decision) recordPullRequest(pull v1.PullRequest) {
	switch known := PullRequestIn(d.status, pull.Repository); {
	case known == nil && len(d.status.PullRequests) < v1.MaxPullRequests:
		d.status.PullRequests = append(d.status.PullRequests, pull)
	// A lower number is late news of a pull request that a newer one has replaced.
	case known != nil && known.Number <= pull.Number:
		if known.Number == pull.Number && pull.Checks == "" {
			pull.Checks = known.Checks
		}
		*known = pull
	}
}

func (d *decision) recordFollower(report Followed) {
	if pull := PullRequestIn(d.status, report.Repository); pull != nil {
		pull.Trigger = report.Trigger
	}
}

// hasFollowedPullRequest reports whether a trigger may still bring a run of n's tree back.
// A pull request that nothing follows would seem open for ever, and so does not count.
func (n *Node) hasFollowedPullRequest() bool {
	for node := range n.Subtree() {
		if slices.ContainsFunc(node.Run.Status.PullRequests, func(pull v1.PullRequest) bool {
			return pull.State == v1.PullRequestOpen && pull.Trigger != ""
		}) {
			return true
		}
	}
	return false
}

// escalate blocks a run that waits or has succeeded. In any other phase it is at work, or a person is needed already.
func (d *decision) escalate(question Escalation) {
	if phase := d.status.Phase; phase == v1.PhaseWaitingForEvents || phase == v1.PhaseSuccess {
		d.block(v1.BlockedOnQuestion, question.ID, question.Text)
	}
}

// revivingEvent returns the pending event, if any pending one may bring back a finished run.
func revivingEvent(inbox v1.Inbox) *v1.InputMark {
	if inbox.LastReviving > inbox.Taken {
		return inbox.Event
	}
	return nil
}

// QueuedByTrigger reports whether a run's trigger has no room for it yet.
func QueuedByTrigger(run *v1.AgentRun) bool {
	_, queued := run.Annotations[v1.QueuedAnnotation]
	return queued && run.Status.Execution == nil
}

// Working reports whether a run is starting or in progress.
func Working(run *v1.AgentRun) bool { return working(run.Status.Phase) }

// UniqueName joins a prefix and a suffix into a name that a label can hold. One that is cut gets a hash, so that no two are the same.
func UniqueName(prefix, suffix string) string {
	if len(prefix)+len(suffix) > maxNameLength {
		suffix = "-" + digest(prefix, 8) + suffix
	}
	return withSuffix(prefix, suffix)
}

// Hash returns a short stand-in for a text, which a name or a label can hold.
func Hash(text string) string { return digest(text, 16) }

// StatusLine makes a text fit for a condition's message.
func StatusLine(text string) string { return line(text) }
