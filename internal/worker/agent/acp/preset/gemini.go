package preset

import (
	"regexp"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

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
	ShellArguments:   geminiShellArguments,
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

// geminiShellDetails is a command's folder, then the model's description, then whether it runs in the background.
// A Gemini CLI that does not send this beside the title mixes it into the title.
var geminiShellDetails = regexp.MustCompile(`(?s)^\[(?:in (.*?)|current working directory .*?)\](?: \(.*\))?( \[background\])?$`)

// geminiShellArguments leaves the description out, since a model that repeats an approved call may word it anew.
func geminiShellArguments(title, details string) string {
	match := geminiShellDetails.FindStringSubmatch(details)
	if match == nil {
		return ""
	}
	return plaintext.JSON(struct {
		Command    string `json:"command"`
		Dir        string `json:"dir_path,omitempty"`
		Background bool   `json:"is_background,omitempty"`
	}{title, match[1], match[2] != ""})
}
