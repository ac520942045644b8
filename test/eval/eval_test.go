//go:build e2e

package main

import (
	"fmt"
	"testing"

	"agentrun.dev/agentrun/test/harness"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// scripted plays a model that waits, asks and delegates as a task demands, runs
// command, and reports its output.
func scripted(task task, command string) ms.Script {
	var replies []ms.Reply
	switch {
	case task.event != "":
		replies = append(replies, ms.Call("wait_for_events", `{}`))
	case task.answer != "":
		replies = append(replies, ms.Call("ask_user", `{"question":"Which?"}`))
	case task.children > 0:
		var spawn ms.Reply
		for i := range task.children {
			spawn = spawn.Call("run_agents", fmt.Sprintf(`{"agents":[{"name":"c%d","prompt":"Rest."}]}`, i))
		}
		replies = append(replies, spawn.Call("wait_for_events", `{"until":"all_children"}`))
	}
	replies = append(replies, harness.Shell(command))
	return func(request *ms.Request) ms.Reply {
		if request.Prompt() != task.prompt || request.Step() == len(replies) {
			return ms.Say(request.Last().Text())
		}
		return replies[request.Step()]
	}
}

func TestEachTaskIsPassedByItsSolutionAndNotByDoingNothing(t *testing.T) {
	for _, task := range tasks {
		t.Run(task.name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			for name, tt := range map[string]struct{ command, want string }{"right": {task.solution, ""}, "idle": {"true", "the check failed"}} {
				settings := ns.Model(ms.ChatCompletions, scripted(task, tt.command)).Settings()
				if got := task.attempt(t.Context(), ns, name, settings, harness.Patience); got.fault != tt.want || got.modelCalls < 2 || got.tokens == 0 {
					t.Errorf("%s: got %+v, want the fault %q", name, got, tt.want)
				}
			}
		})
	}
}
