// Package preset says how each known ACP agent is started and configured. It does no I/O.
package preset

import (
	"encoding/json"
	"fmt"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// The names under which an agent's own tools are recorded and approved.
const (
	Shell     = "shell"
	ReadFile  = "read_file"
	WriteFile = "write_file"
	EditFile  = "edit_file"
	WebFetch  = "web_fetch"
)

// Run is what a preset is filled in from.
type Run struct {
	// Model is nil if the agent finds its own. Else URL and Token lead to it.
	Model      *pb.ModelConfig
	URL, Token string
	Home       string
	// Instructions are for the system prompt.
	Instructions string
	// NeedsApproval reports whether a tool, by one of the names above, does.
	NeedsApproval func(name string) bool
	// Hook is a shell command that asks the worker whether a tool may run. It is
	// empty if the run has no approvals.
	Hook string
}

// Launch is how to start an agent.
type Launch struct {
	Env map[string]string
	// Files are written under the home folder first.
	Files map[string]string
	// Meta goes into the requests for a session.
	Meta map[string]json.RawMessage
	// Mode is the session mode to set, if any.
	Mode string
	// Instructed says that the instructions are in Env or Files.
	Instructed bool
}

// Preset describes an agent.
type Preset struct {
	// Name marks the agent's sessions in a transcript.
	Name    string
	Command []string
	// SessionPaths, under the home folder, hold its sessions and no credentials.
	SessionPaths []string
	// Tools renames those of its own tools whose ACP kind does not say what they do.
	Tools map[string]string
	// NameInID says that it names no tool, but starts each call's id with the name and "__".
	NameInID bool
	// OwnArgument is one that it adds to every tool, and leaves in the calls.
	OwnArgument string
	// ShellArguments is for an agent that shows a command only as a title and a line of details.
	// It returns the call's arguments, or "" if the title may be anything but the very command.
	ShellArguments func(title, details string) string
	// ForgetsCancelled says that its session drops a prompt that was cancelled.
	ForgetsCancelled bool
	// Tool is the kind of session that it takes over in a handoff, if any. Adopt
	// says where under the home folder that file goes, for a workspace.
	Tool  pb.AgentSession_Tool
	Adopt func(session *pb.AgentSession, workspace string) string
	// Repoint, if set, makes that file go on with the run's model.
	Repoint func(file []byte) []byte
	Launch  func(Run) Launch
}

// For returns the preset that config names, or makes one for its command.
func For(config *pb.AcpConfig) (Preset, error) {
	if config.GetPreset() == "" {
		return Preset{Name: config.GetCommand()[0], Command: config.GetCommand(), SessionPaths: config.GetSessionPaths(), Launch: launchOther}, nil
	}
	for _, preset := range []Preset{claudeCode, codex, gemini, openCode} {
		if preset.Name == config.GetPreset() {
			return preset, nil
		}
	}
	return Preset{}, fmt.Errorf("this worker does not know the ACP preset %q", config.GetPreset())
}

func launchOther(run Run) Launch { return Launch{Env: modelEnv(run)} }

// modelEnv returns the variables that the provider's own SDKs and tools read.
func modelEnv(run Run) map[string]string {
	name := run.Model.GetName()
	switch run.Model.GetApi() {
	case pb.ModelConfig_API_ANTHROPIC_MESSAGES:
		return map[string]string{"ANTHROPIC_BASE_URL": run.URL, "ANTHROPIC_API_KEY": run.Token, "ANTHROPIC_MODEL": name}
	case pb.ModelConfig_API_OPENAI_RESPONSES, pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS:
		return map[string]string{"OPENAI_BASE_URL": run.URL, "OPENAI_API_KEY": run.Token, "OPENAI_MODEL": name}
	case pb.ModelConfig_API_GOOGLE_GEMINI:
		return map[string]string{"GOOGLE_GEMINI_BASE_URL": run.URL, "GEMINI_API_KEY": run.Token, "GEMINI_MODEL": name}
	}
	return map[string]string{}
}

// object is a part of an agent's own settings, whose schema is the agent's.
type object map[string]any

func (o object) String() string {
	encoded, err := json.Marshal(o)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
