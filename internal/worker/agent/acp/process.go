package acp

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/worker/agent/acp/link"
	"agentrun.dev/agentrun/internal/worker/agent/acp/preset"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
)

// running is one process of the agent.
type running struct {
	link   *link.Link
	server *toolserver.Server
	launch preset.Launch
	// sandbox names the program through which the agent reaches server.
	sandbox sandboxapi.Description

	// prompt is the request that the agent is working on, if it is valid.
	prompt jsonrpc.ID
	// held is the tool call that waits for a user, if any.
	held *heldCall
	// aside is the call that waits for standard output to be read first, if any.
	aside *aside
	// replaying is set while updates may still be those of a loaded session.
	replaying bool
	// calls are the agent's unfinished tool calls, by its own ids.
	calls map[protocol.ToolCallId]*toolCall
	// noiseNoted says that the transcript tells of the noise on standard output.
	noiseNoted bool
}

func (a *Agent) startProcess(ctx context.Context) (*running, error) {
	sandbox, err := sandboxapi.Describe.Call(ctx, a.options.Sandbox, sandboxapi.None{})
	if err != nil {
		return nil, err
	}
	// The agent's container may run as another user.
	dir := filepath.Join(a.options.SharedDir, newID("acp"))
	if err := os.Mkdir(dir, 0o755); err != nil {
		return nil, err
	}
	server, err := toolserver.Start(dir, a.toolbox.definitions)
	if err != nil {
		return nil, err
	}
	r := &running{server: server, sandbox: sandbox, calls: map[protocol.ToolCallId]*toolCall{}}
	r.launch = a.preset.Launch(a.presetRun(r))
	if err = a.writeFiles(ctx, r.launch.Files); err == nil {
		r.link, err = link.Start(a.options.Sandbox, process.Command{Args: a.preset.Command, Env: a.environment(r)}, a.options.Masker)
	}
	if err != nil {
		server.Close()
		return nil, err
	}
	return r, nil
}

func (a *Agent) presetRun(r *running) preset.Run {
	run := preset.Run{
		Model: a.options.Config.GetModel(), Home: r.sandbox.Home, Instructions: a.instructions(), NeedsApproval: a.needsApproval,
	}
	if a.proxy != nil {
		run.URL, run.Token = a.proxy.URL, a.proxy.Token
	}
	if a.approvals.GuardTools() {
		// A hook that fails in any other way than with 2 and a reason lets the tool run.
		run.Hook = fmt.Sprintf("%s %s %s || { echo 'the worker did not answer' >&2; exit 2; }",
			process.ShellQuote(r.sandbox.Program), RelayCommand, process.ShellQuote(r.server.HookSocket))
	}
	return run
}

func (a *Agent) environment(r *running) (env []string) {
	for name, value := range r.launch.Env {
		env = append(env, name+"="+value)
	}
	if a.proxy == nil {
		return env
	}
	// Agents would send even loopback requests to an HTTP_PROXY.
	direct := strings.TrimPrefix(r.sandbox.NoProxy+",127.0.0.1", ",")
	return append(env, "NO_PROXY="+direct, "no_proxy="+direct)
}

func (a *Agent) writeFiles(ctx context.Context, files map[string]string) error {
	for name, content := range files {
		if _, err := sandboxapi.WriteHomeFile.Stream(ctx, a.options.Sandbox, name, sandboxapi.Streams{In: strings.NewReader(content)}); err != nil {
			return err
		}
	}
	return nil
}

// stop lets the agent first end the commands that it runs in groups of their own.
func (r *running) stop() {
	r.server.Close()
	r.link.Stop()
}
