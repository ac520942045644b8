package agentrun

import (
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestAnApprovalPatternThatCanMatchNothingIsRefused(t *testing.T) {
	command, codex := &v1.Agent{Command: []v1.Argument{"x"}}, &v1.Agent{ACP: &v1.ACPAgent{Preset: v1.PresetCodex}}
	for name, c := range map[string]struct {
		agent             *v1.Agent
		accepted, refused string
	}{
		"the built-in agent": {nil, "shell push * *_file run_agents db__* db__drop d* ??__x *drop", "bash Shell Sh* web_fetch db db__ other__* db__a.b"},
		"a preset":           {codex, "shell push * db__*", "Bash read_* other__drop"},
		"a command agent":    {command, "push", "shell * db__*"},
	} {
		for want, patterns := range map[bool]string{true: c.accepted, false: c.refused} {
			for pattern := range strings.FieldsSeq(patterns) {
				err := checkApprovals(&v1.Settings{Agent: c.agent, MCPServers: []v1.MCPServer{{Name: "db"}}, Approvals: &v1.Approvals{Require: []string{pattern}}})
				if (err == nil) != want {
					t.Errorf("%s, %s: got %v", name, pattern, err)
				}
			}
		}
	}
}
