package tools

// Names of the orchestration tools.
const (
	WaitForEvents     = "wait_for_events"
	RunAgents         = "run_agents"
	SendMessage       = "send_message"
	AskUser           = "ask_user"
	FinishTask        = "finish_task"
	MergeAgentChanges = "merge_agent_changes"
)

// Until says which events end a wait.
type Until string

// Values of Until.
const (
	UntilAny         Until = "any"
	UntilAllChildren Until = "all_children"
)

// WaitForEventsArgs are the arguments of wait_for_events.
type WaitForEventsArgs struct {
	IdleTimeoutSeconds *int64 `json:"idle_timeout_seconds,omitempty" jsonschema:"Be woken after about this long if nothing happens. Leave it out unless you have something to check at a certain time."`
	Until              Until  `json:"until,omitempty" jsonschema:"any (the default) wakes you at the first event. all_children holds successes back until every child is done; a failure, question or message still wakes you at once."`
}

// RunAgentsArgs are the arguments of run_agents.
type RunAgentsArgs struct {
	Agents []Child `json:"agents" jsonschema:"The children to start, all at once."`
}

// Child is one agent that run_agents starts.
type Child struct {
	Name   string `json:"name" jsonschema:"A short name, unique among your children: lower-case letters, digits and hyphens."`
	Prompt string `json:"prompt" jsonschema:"The whole task: goal, context, which files are its own, how to check the work, and what to report."`
}

// SendMessageArgs are the arguments of send_message.
type SendMessageArgs struct {
	To   string `json:"to" jsonschema:"parent, the name of one of your children, or the name of another run of your tree."`
	Text string `json:"text" jsonschema:"The message."`
}

// AskUserArgs are the arguments of ask_user.
type AskUserArgs struct {
	Question string `json:"question" jsonschema:"The question, with the context and the options needed to answer it."`
}

// FinishTaskArgs are the arguments of finish_task.
type FinishTaskArgs struct {
	Summary string `json:"summary" jsonschema:"The result: what was done, how it was checked, and what is left. Put what matters most first."`
	Success *bool  `json:"success,omitempty" jsonschema:"False if the task could not be done. The default is true."`
}

// MergeAgentChangesArgs are the arguments of merge_agent_changes.
type MergeAgentChangesArgs struct {
	Name string `json:"name" jsonschema:"The child's name."`
}

// IsOrchestration reports whether name is one of the tools that the worker runs: those of Orchestration and Forge.
func IsOrchestration(name string) bool {
	switch name {
	case WaitForEvents, RunAgents, SendMessage, AskUser, FinishTask, MergeAgentChanges, OpenPullRequest, Comment:
		return true
	}
	return false
}

// Orchestration returns the orchestration tools, always in the same order.
func Orchestration() []Definition {
	return []Definition{
		Define[WaitForEventsArgs](WaitForEvents,
			"End your turn and sleep until something happens: a child ends or asks a question, a message arrives, "+
				"or the idle timeout passes. Waiting costs nothing, so use it whenever your next step depends on others, "+
				"and never poll or sleep in a shell for them. An event that has already arrived wakes you at once. "+
				"Make this your last call of the turn."),
		Define[RunAgentsArgs](RunAgents,
			"Start child agents that work in parallel, each on its own copy of your files as they are now. "+
				"Delegate parts that are sizeable and independent of each other; do small or tightly coupled work yourself. "+
				"A child sees nothing of this conversation, so its prompt must stand alone. This returns at once: "+
				"call wait_for_events to get the children's results, and merge_agent_changes to get their edits."),
		Define[SendMessageArgs](SendMessage,
			"Send a message to your parent, to a child, or to another run of your tree. Use it to answer a child's question, "+
				"to steer it, or to give a finished child more work. Each message wakes its receiver, so send no progress "+
				"reports. This returns at once; a reply arrives as an event."),
		Define[AskUserArgs](AskUser,
			"End your turn with a question for the user, or for your parent if you have one. Nothing else wakes you until "+
				"it is answered, which may take hours: ask only what you cannot find out or reasonably decide yourself."),
		Define[FinishTaskArgs](FinishTask,
			"End your work and report the result. The summary is all that your parent or the user sees. Children's events "+
				"no longer wake you afterwards, so first wait for the children that you need, and merge their changes."),
		Define[MergeAgentChangesArgs](MergeAgentChanges,
			"Merge a child's changes into your files, three-way. Until you call this, its edits exist only in its own copy. "+
				"Conflicts are named and marked in the files for you to resolve. Call it again to get the child's later changes."),
	}
}
