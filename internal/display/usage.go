package display

import (
	"cmp"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Usage goes with a run's Badge: an orchestrator's is that of its tree.
func Usage(run *v1.AgentRun) v1.Usage { return cmp.Or(run.Status.TreeUsage, run.Status.Usage) }
