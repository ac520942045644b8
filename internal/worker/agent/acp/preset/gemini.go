package preset

import "agentrun.dev/agentrun/internal/protocol/workerenv"

// geminiAskForShell has a pattern, without which Gemini CLI would still run the
// commands that it takes to be safe.
const geminiAskForShell = `[[rule]]
toolName = "run_shell_command"
argsPattern = "."
decision = "ask_user"
priority = 999
`

var gemini = Preset{
	Name:             "Gemini",
	Command:          []string{"gemini", "--acp"},
	SessionPaths:     []string{".gemini/tmp", ".gemini/projects.json"},
	Tools:            map[string]string{"write_file": WriteFile},
	NameInID:         true,
	OwnArgument:      "wait_for_previous",
	ForgetsCancelled: true,
	Launch: func(run Run) Launch {
		env := modelEnv(run)
		env["GEMINI_CLI_TRUST_WORKSPACE"] = "true"
		// It would start a second copy of itself, only to enlarge its heap.
		env["GEMINI_CLI_NO_RELAUNCH"] = "true"
		// Its shell turns off git's system configuration, which has the run's identity and the way to its remotes.
		env["GIT_CONFIG_PARAMETERS"] = "'include.path=" + workerenv.GitConfig + "'"
		settings := object{
			"general": object{"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
			"privacy": object{"usageStatisticsEnabled": false},
			"context": object{"fileName": []string{"GEMINI.md", "AGENTS.md", "AGENTRUN.md"}},
		}
		if run.Model != nil {
			settings["security"] = object{"auth": object{"selectedType": "gemini-api-key"}}
		}
		files := map[string]string{".gemini/settings.json": settings.String(), ".gemini/AGENTRUN.md": run.Instructions}
		if run.NeedsApproval(Shell) {
			files[".gemini/policies/agentrun.toml"] = geminiAskForShell
		}
		return Launch{Env: env, Files: files, Mode: "default", Instructed: true}
	},
}
