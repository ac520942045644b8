package mcp

import (
	"fmt"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/display"
)

// describe tells a model where a run stands, and what can be done about it.
func describe(run *v1.AgentRun) string {
	status := &run.Status
	lines := []string{fmt.Sprintf("%s is %s.", run.Name, display.Phase(run))}
	switch action := status.BlockedAction; {
	case action != nil && action.Kind == v1.BlockedOnApproval:
		lines = append(lines, fmt.Sprintf("It %s\nOnly the user can decide on that, with: kubectl agentrun approve -n %s %s", display.Detail(run), run.Namespace, run.Name))
	case action != nil && action.Kind == v1.BlockedOnQuestion:
		lines = append(lines, "It asks this, which send_message answers:\n"+action.Text)
	case agentrun.Finished(run) && status.Result != "":
		lines = append(lines, "Result:\n"+status.Result)
	case agentrun.Finished(run):
		lines = append(lines, display.Detail(run))
	default:
		lines = append(lines, strings.TrimSpace("It is not done. "+display.Detail(run)))
	}
	if status.Output != nil {
		lines = append(lines, "Output: "+string(status.Output.Raw))
	}
	for _, pull := range status.PullRequests {
		lines = append(lines, fmt.Sprintf("Pull request (%s): %s", pull.State, pull.URL))
	}
	return strings.Join(lines, "\n")
}
