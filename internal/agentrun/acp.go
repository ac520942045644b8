package agentrun

import (
	"errors"
	"fmt"

	v1 "agentrun.dev/agentrun/api/v1"
)

// ACP returns the settings of an ACP agent, or nil for another agent.
func ACP(settings *v1.Settings) *v1.ACPAgent {
	if settings.Agent == nil {
		return nil
	}
	return settings.Agent.ACP
}

// presets says what each known agent can do.
var presets = map[v1.ACPPreset]struct {
	// provider is empty if any will do.
	provider v1.ModelProvider
	// approvable are its own tools that it can be made to ask about.
	approvable []string
}{
	v1.PresetClaudeCode: {v1.ProviderAnthropic, []string{"shell", "write_file", "edit_file", "read_file", "web_fetch"}},
	v1.PresetCodex:      {v1.ProviderOpenAI, []string{"shell", "write_file", "edit_file"}},
	v1.PresetGemini:     {v1.ProviderGoogle, []string{"shell", "write_file", "edit_file", "web_fetch"}},
	v1.PresetOpenCode:   {"", []string{"shell", "write_file", "edit_file", "read_file", "web_fetch"}},
}

// checkModel refuses a model that the agent cannot talk to. The API server can tell
// only if one object holds both.
func checkModel(settings *v1.Settings) error {
	acp, model := ACP(settings), settings.Model
	switch {
	case model == nil || len(Command(settings)) > 0:
		return nil
	case acp == nil && model.Provider == v1.ProviderGoogle:
		return errors.New("the provider Google is for ACP agents: give the built-in agent the provider OpenAI, with Google's compatible baseURL")
	case acp == nil:
		return nil
	case model.Platform != "":
		return errors.New("model.platform is not for an ACP agent: leave model out, and configure the agent through env")
	case presets[acp.Preset].provider != "" && presets[acp.Preset].provider != model.Provider:
		return fmt.Errorf("%s needs a model of the provider %s, and the settings give one of %s", acp.Preset, presets[acp.Preset].provider, model.Provider)
	case acp.Preset == v1.PresetCodex && model.API == v1.APIChatCompletions:
		return fmt.Errorf("%s needs model.api Responses, and the settings give ChatCompletions", acp.Preset)
	}
	return nil
}
