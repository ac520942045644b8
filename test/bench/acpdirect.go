package main

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"os/exec"
	"strings"

	acp "github.com/coder/acp-go-sdk"

	"agentrun.dev/agentrun/internal/worker/agent/acp/preset"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/modelserver"
)

const directPrompt = "Go on."

// directAgent is Claude Code on this machine, with nothing between it and its model.
type directAgent struct {
	connection *acp.Connection
	session    acp.SessionId
	stop       func()
}

func (b *bench) startDirect(ctx context.Context, model *modelserver.Model) (*directAgent, error) {
	claude, err := preset.For(&pb.AcpConfig{Preset: "ClaudeCode"})
	if err != nil {
		return nil, err
	}
	installed, err := output(exec.CommandContext(ctx, "hack/agents.sh"))
	if err != nil {
		return nil, err
	}
	home := b.program.TempDir()
	launch := claude.Launch(preset.Run{
		Model: &pb.ModelConfig{Api: pb.ModelConfig_API_ANTHROPIC_MESSAGES, Name: model.Name},
		URL:   "http://" + b.address(b.models.Addr()), Token: modelserver.Key, NeedsApproval: func(string) bool { return false },
	})
	installed = strings.TrimSpace(installed)
	command := exec.CommandContext(ctx, installed+"/agents/node_modules/.bin/"+claude.Command[0])
	command.Dir, command.Env = home, []string{"HOME=" + home, "PATH=" + installed + "/node/bin:" + os.Getenv("PATH")}
	for name, value := range launch.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	stdin, inErr := command.StdinPipe()
	stdout, outErr := command.StdoutPipe()
	if err := errors.Join(inErr, outErr, command.Start()); err != nil {
		return nil, err
	}
	ignore := func(context.Context, string, json.RawMessage) (any, *acp.RequestError) { return nil, nil }
	agent := &directAgent{connection: acp.NewConnection(ignore, stdin, stdout), stop: func() { _, _ = stdin.Close(), command.Wait() }}
	agent.connection.SetLogger(slog.New(slog.DiscardHandler))

	err = agent.connection.SendRequestNoResult(ctx, acp.AgentMethodInitialize, acp.InitializeRequest{ProtocolVersion: acp.ProtocolVersionNumber})
	created, newErr := acp.SendRequest[acp.NewSessionResponse](agent.connection, ctx, acp.AgentMethodSessionNew,
		acp.NewSessionRequest{Cwd: home, Meta: launch.Meta, McpServers: []acp.McpServer{}})
	agent.session = created.SessionId
	mode := acp.SetSessionModeRequest{SessionId: agent.session, ModeId: acp.SessionModeId(launch.Mode)}
	return agent, errors.Join(err, newErr, agent.connection.SendRequestNoResult(ctx, acp.AgentMethodSessionSetMode, mode))
}

func (a *directAgent) prompt(ctx context.Context) error {
	return a.connection.SendRequestNoResult(ctx, acp.AgentMethodSessionPrompt,
		acp.PromptRequest{SessionId: a.session, Prompt: []acp.ContentBlock{acp.TextBlock(directPrompt)}})
}
