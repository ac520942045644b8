package agentrun

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestAnAgentThatCannotWorkWithItsTemplateIsRefusedWithTheReason(t *testing.T) {
	for _, c := range []struct{ agent, template, want string }{
		{"acp: {preset: ClaudeCode}", "model: {provider: Anthropic}", "<nil>"},
		{"acp: {preset: ClaudeCode}", "", "<nil>"},
		{"acp: {preset: OpenCode}", "model: {provider: Google}", "<nil>"},
		{"acp: {preset: Codex}", "approvals: {require: [shell, '*', push, run_agents]}", "<nil>"},
		{"acp: {command: [x]}", "approvals: {require: [anything]}", "<nil>"},
		{"acp: {preset: ClaudeCode}", "model: {provider: OpenAI}", "ClaudeCode needs a model of the provider Anthropic"},
		{"acp: {preset: Codex}", "model: {provider: OpenAI, api: ChatCompletions}", "Codex needs model.api Responses"},
		{"acp: {command: [x]}", "model: {provider: Anthropic, platform: Bedrock}", "model.platform is not for an ACP agent"},
		{"acp: {preset: ClaudeCode}", "approvals: {require: [Bash]}", `cannot be made to ask about "Bash", only about shell`},
		{"acp: {preset: Gemini}", "approvals: {require: [read_file]}", `cannot be made to ask about "read_file"`},
		{"", "model: {provider: Google}", "the provider Google is for ACP agents"},
	} {
		var run v1.AgentRun
		var template v1.AgentTemplate
		if yaml.Unmarshal([]byte(c.agent), &run.Spec.Agent) != nil || yaml.Unmarshal([]byte(c.template), &template.Spec) != nil {
			t.Fatalf("%+v is malformed", c)
		}
		if _, err := resolveSettings(&Node{Run: &run}, &template); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %s: got %v, want %s", c.agent, c.template, err, c.want)
		}
	}
}
