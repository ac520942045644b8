package cli

import (
	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/plugin/cli/attach"
	"agentrun.dev/agentrun/internal/plugin/cli/cancel"
	"agentrun.dev/agentrun/internal/plugin/cli/collect"
	"agentrun.dev/agentrun/internal/plugin/cli/doctor"
	"agentrun.dev/agentrun/internal/plugin/cli/get"
	"agentrun.dev/agentrun/internal/plugin/cli/handoff"
	"agentrun.dev/agentrun/internal/plugin/cli/inbox"
	"agentrun.dev/agentrun/internal/plugin/cli/initialize"
	"agentrun.dev/agentrun/internal/plugin/cli/local"
	"agentrun.dev/agentrun/internal/plugin/cli/logs"
	"agentrun.dev/agentrun/internal/plugin/cli/mcp"
	"agentrun.dev/agentrun/internal/plugin/cli/run"
	"agentrun.dev/agentrun/internal/plugin/cli/send"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/cli/shell"
	"agentrun.dev/agentrun/internal/plugin/cli/tree"
	"agentrun.dev/agentrun/internal/plugin/cli/ui"
	"agentrun.dev/agentrun/internal/plugin/cli/usage"
)

var verbs = []func(*session.Session) *cobra.Command{
	initialize.Command,
	run.Command,
	run.RetryCommand,
	get.Command,
	tree.Command,
	logs.Command,
	attach.Command,
	shell.Command,
	send.Command,
	send.ApproveCommand,
	send.DenyCommand,
	cancel.Command,
	inbox.Command,
	usage.Command,
	ui.Command,
	collect.DiffCommand,
	collect.PullCommand,
	collect.CopyCommand,
	local.Command,
	handoff.Command,
	mcp.Command,
	doctor.Command,
}
