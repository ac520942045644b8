package preset

import (
	"path"
	"regexp"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// hookTimeout outlasts any wait for an approval, since Codex takes silence for consent.
const hookTimeout = 10 * 365 * 24 * time.Hour

var codexProvider = regexp.MustCompile(`"(model_provider(?:_id)?)":"[^"]*"`)

var codex = Preset{
	Name:         "Codex",
	Command:      []string{"codex-acp"},
	SessionPaths: []string{".codex/sessions"},
	Tools:        map[string]string{"Bash": Shell, "exec_command": Shell, "write_stdin": Shell, "apply_patch": EditFile, "view_image": ReadFile},
	Tool:         pb.AgentSession_TOOL_CODEX,
	Adopt:        func(session *pb.AgentSession, _ string) string { return path.Join(".codex", session.GetFilePath()) },
	// Codex refuses to go on with another provider than the session names.
	Repoint: func(file []byte) []byte { return codexProvider.ReplaceAll(file, []byte(`"$1":"agentrun"`)) },
	Launch: func(run Run) Launch {
		env := modelEnv(run)
		config := object{
			"check_for_update_on_startup": false,
			"analytics":                   object{"enabled": false},
			// Goals would start turns that the run knows nothing of.
			"features": object{"goals": false},
		}
		if run.Model != nil {
			env["MODEL_PROVIDER"] = "agentrun"
			config["model"], config["model_provider"] = run.Model.GetName(), "agentrun"
			config["model_providers"] = object{"agentrun": object{
				"name": "agentrun", "base_url": run.URL, "env_key": "OPENAI_API_KEY", "wire_api": "responses",
			}}
		}
		if tokens := run.Model.GetContextWindowTokens(); tokens > 0 {
			config["model_context_window"] = tokens
		}
		// Codex asks for permission only to leave its sandbox, which a restricted pod
		// cannot set up. So it runs without one, and a hook asks in its place.
		env["INITIAL_AGENT_MODE"] = "agent-full-access"
		if run.Hook != "" {
			hook := object{"type": "command", "command": run.Hook, "timeout": int(hookTimeout.Seconds())}
			config["hooks"], config["bypass_hook_trust"] = object{"PreToolUse": []object{{"hooks": []object{hook}}}}, true
		}
		env["CODEX_CONFIG"], env["NO_BROWSER"] = config.String(), "1"
		return Launch{Env: env}
	},
}
