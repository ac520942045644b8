package preset

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var claudeTools = map[string]string{
	"Bash": Shell, "Monitor": Shell,
	"Read": ReadFile, "Glob": ReadFile, "Grep": ReadFile,
	"Write": WriteFile, "Edit": EditFile, "NotebookEdit": EditFile,
	"WebFetch": WebFetch, "WebSearch": WebFetch,
}

var notAlphanumeric = regexp.MustCompile(`[^a-zA-Z0-9]`)

var claudeCode = Preset{
	Name:         "ClaudeCode",
	Command:      []string{"claude-agent-acp"},
	SessionPaths: []string{".claude/projects"},
	Tools:        claudeTools,
	Tool:         pb.AgentSession_TOOL_CLAUDE_CODE,
	Adopt: func(session *pb.AgentSession, workspace string) string {
		return path.Join(".claude/projects", notAlphanumeric.ReplaceAllString(workspace, "-"), session.GetId()+".jsonl")
	},
	Launch: func(run Run) Launch {
		env := modelEnv(run)
		env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"
		// A search would hide the worker's tools.
		env["ENABLE_TOOL_SEARCH"] = "false"
		if tokens := run.Model.GetMaxOutputTokens(); tokens > 0 {
			env["CLAUDE_CODE_MAX_OUTPUT_TOKENS"] = fmt.Sprint(tokens)
		}
		// It asks for these even if a command only reads, or a repository's settings allow it.
		ask := slices.DeleteFunc(slices.Sorted(maps.Keys(claudeTools)), func(tool string) bool { return !run.NeedsApproval(claudeTools[tool]) })
		options := object{"options": object{
			"settings": object{"permissions": object{"ask": ask}},
			// Without one, it asks the model for a title that nobody reads, at each turn until it gets one.
			"title": "agentrun",
			// These timers would start turns that the run knows nothing of.
			"disallowedTools": []string{"CronCreate", "CronDelete", "CronList", "ScheduleWakeup"},
		}}
		return Launch{Env: env, Mode: "default", Meta: map[string]json.RawMessage{"claudeCode": json.RawMessage(options.String())}}
	},
}
