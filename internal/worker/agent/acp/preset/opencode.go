package preset

import (
	"cmp"
	"path/filepath"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	openCodeInstructions = ".config/opencode/AGENTRUN.md"
	openCodeDatabase     = ".local/share/opencode/opencode.db"
)

var openCode = Preset{
	Name:         "OpenCode",
	Command:      []string{"opencode", "acp"},
	SessionPaths: []string{openCodeDatabase, openCodeDatabase + "-wal"},
	Launch: func(run Run) Launch {
		config := object{
			"autoupdate": false, "share": "disabled",
			// The worker keeps checkpoints, and nobody reads titles.
			"snapshot": false, "agent": object{"title": object{"disable": true}},
			"permission":   object{"*": "ask"},
			"instructions": []string{filepath.Join(run.Home, openCodeInstructions)},
		}
		env := map[string]string{"OPENCODE_DISABLE_LSP_DOWNLOAD": "1"}
		if run.Model != nil {
			env["OPENCODE_DISABLE_MODELS_FETCH"] = "1"
			config["model"], config["enabled_providers"] = "agentrun/"+run.Model.GetName(), []string{"agentrun"}
			config["provider"] = object{"agentrun": openCodeProvider(run)}
		}
		env["OPENCODE_CONFIG_CONTENT"] = config.String()
		return Launch{Env: env, Files: map[string]string{openCodeInstructions: run.Instructions}, Instructed: true}
	},
}

func openCodeProvider(run Run) object {
	var sdk, path string
	switch run.Model.GetApi() {
	case pb.ModelConfig_API_ANTHROPIC_MESSAGES:
		sdk, path = "anthropic", "/v1"
	case pb.ModelConfig_API_OPENAI_RESPONSES:
		sdk = "openai"
	case pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS:
		sdk = "openai-compatible"
	case pb.ModelConfig_API_GOOGLE_GEMINI:
		sdk, path = "google", "/v1beta"
	}
	// Without a context size it would never compact.
	limit := object{"context": cmp.Or(run.Model.GetContextWindowTokens(), 200_000), "output": cmp.Or(run.Model.GetMaxOutputTokens(), 32_000)}
	return object{
		"npm":     "@ai-sdk/" + sdk,
		"options": object{"baseURL": run.URL + path, "apiKey": run.Token},
		"models":  object{run.Model.GetName(): object{"limit": limit}},
	}
}
