package board

import (
	"maps"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
)

// Needs says which runs need a person, or have a descendant that does. It must not be changed.
func (b *Board) Needs() display.Needs {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.currentNeeds()
}

// Waiting counts the runs that need a person.
func (b *Board) Waiting() int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.needy)
}

func (x *index) currentNeeds() display.Needs {
	if x.needs == nil {
		x.needs = display.FindNeeds(slices.Collect(maps.Values(x.needy)), func(run *v1.AgentRun) *v1.AgentRun { return x.runs[parentOf(run)] })
	}
	return x.needs
}
