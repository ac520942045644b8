package display

import (
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
)

// PullRequest is how one of a run's pull requests is shown.
type PullRequest struct {
	URL string
	// Label has its number and state, and the checks of one that is open.
	Label  string
	Colour Colour
}

// PullRequests returns those of a run.
func PullRequests(run *v1.AgentRun) (shown []PullRequest) {
	for _, pull := range run.Status.PullRequests {
		state, colour := pullState(pull)
		shown = append(shown, PullRequest{Line(pull.URL), fmt.Sprintf("PR #%d %s", pull.Number, state), colour})
	}
	return shown
}

func pullState(pull v1.PullRequest) (string, Colour) {
	switch {
	case pull.State == v1.PullRequestMerged:
		return "merged", Magenta
	case pull.State == v1.PullRequestClosed:
		return "closed", Grey
	case pull.Trigger == "" && pull.Checks == "":
		// Nothing keeps its state up to date.
		return "opened", Blue
	}
	switch pull.Checks {
	case v1.ChecksPassed:
		return "open, checks passed", Green
	case v1.ChecksFailed:
		return "open, checks failed", Red
	case v1.ChecksPending:
		return "open, checks pending", Yellow
	case v1.ChecksNone:
		return "open, no checks", Blue
	}
	return "open", Blue
}
