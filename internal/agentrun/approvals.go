package agentrun

import (
	"fmt"
	"path"
	"slices"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/tools"
)

// checkApprovals refuses a pattern that would guard nothing, such as a mistyped name or an agent's own for a tool.
func checkApprovals(settings *v1.Settings) error {
	if settings.Approvals == nil {
		return nil
	}
	who, names := "the built-in agent", []string{tools.Shell, tools.ReadFile, tools.WriteFile, tools.EditFile}
	if acp := ACP(settings); acp != nil && acp.Preset == "" {
		// Nothing tells what such an agent calls its tools.
		return nil
	} else if acp != nil {
		who, names = string(acp.Preset), slices.Clone(presets[acp.Preset].approvable)
	}
	names = append(names, tools.Push)
	for _, tool := range tools.Orchestration() {
		names = append(names, tool.Name)
	}
	for _, pattern := range settings.Approvals.Require {
		if len(Command(settings)) > 0 && pattern != tools.Push {
			return fmt.Errorf("approvals.require: %q cannot be enforced on a command agent, which can only be made to ask about push", pattern)
		}
		matches := func(name string) bool {
			matched, _ := path.Match(pattern, name)
			return matched
		}
		if !slices.ContainsFunc(names, matches) && !slices.ContainsFunc(settings.MCPServers, func(s v1.MCPServer) bool { return mayMatchToolOf(pattern, s.Name) }) {
			return fmt.Errorf("approvals.require: %s cannot be made to ask about %q, only about %s, and SERVER__TOOL for a server in mcpServers",
				who, pattern, strings.Join(names, ", "))
		}
	}
	return nil
}

// mayMatchToolOf reports whether a pattern fits some name SERVER__TOOL. Those have no dots, which models refuse.
func mayMatchToolOf(pattern, server string) bool {
	if strings.Contains(pattern, ".") {
		return false
	}
	prefix := server + "__"
	for i := range min(len(pattern), len(prefix)) {
		if pattern[i] == '*' {
			return true
		}
		if pattern[i] != '?' && pattern[i] != prefix[i] {
			return false
		}
	}
	return len(pattern) > len(prefix)
}
