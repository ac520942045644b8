package acp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	protocol "github.com/coder/acp-go-sdk"
	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// start starts the agent's process, and gives it a session.
func (t *turn) start(ctx context.Context) error {
	t.worker.SetActivity("starting " + t.preset.Command[0])
	defer t.worker.SetActivity("")
	lost := t.restoreSession(ctx)
	var err error
	if t.running, err = t.startProcess(ctx); err != nil {
		return faultf(reasonAgentFailed, "the agent could not start: %v", err)
	}
	hello, err := request[protocol.InitializeResponse](ctx, t, protocol.AgentMethodInitialize, protocol.InitializeRequest{
		ProtocolVersion: protocol.ProtocolVersionNumber,
		ClientInfo:      &protocol.Implementation{Name: "agentrun", Version: "1"},
	})
	if err != nil {
		return err
	}
	if hello.ProtocolVersion != protocol.ProtocolVersionNumber {
		return faultf(reasonAgentProtocolError, "the agent speaks version %d of ACP, and this worker version %d",
			hello.ProtocolVersion, protocol.ProtocolVersionNumber)
	}

	params := t.sessionParams(hello.AgentCapabilities)
	if lost == nil {
		lost = t.loadSession(ctx, hello.AgentCapabilities, params)
	}
	if lost != nil {
		if err := t.newSession(ctx, params, lost); err != nil {
			return err
		}
	}
	if mode := t.running.launch.Mode; mode != "" {
		_, err = request[protocol.SetSessionModeResponse](ctx, t, protocol.AgentMethodSessionSetMode,
			protocol.SetSessionModeRequest{SessionId: t.sessionID(), ModeId: protocol.SessionModeId(mode)})
	}
	return err
}

func (a *Agent) sessionID() protocol.SessionId { return protocol.SessionId(a.session.GetId()) }

// restoreSession brings back the files of the transcript's latest session, or says why not.
func (t *turn) restoreSession(ctx context.Context) error {
	if t.session != nil {
		return nil
	}
	for i, entry := range slices.Backward(t.worker.Transcript()) {
		if saved := entry.GetSessionCheckpoint(); saved.GetName() == t.preset.Name {
			files := t.sessionFiles()
			files.Checkpoint = saved.GetFiles().GetId()
			if _, err := sandboxapi.RestoreSession.Call(ctx, t.options.Sandbox, files); err != nil {
				return fmt.Errorf("its session's files could not be restored: %w", err)
			}
			t.session = proto.CloneOf(saved)
			return nil
		}
		if given := entry.GetHandoff().GetAgentSession(); given != nil && given.GetTool() == t.preset.Tool && t.preset.Adopt != nil {
			if err := t.adopt(ctx, given); err != nil {
				return fmt.Errorf("the session that was handed off could not be restored: %w", err)
			}
			t.session = &pb.SessionCheckpoint{Name: t.preset.Name, Id: given.GetId(), Entries: int64(i)}
			return nil
		}
	}
	return errors.New("no session of its own was saved")
}

// adopt puts a session from a user's machine where the agent looks for its own.
func (t *turn) adopt(ctx context.Context, given *pb.AgentSession) error {
	blob, err := t.options.Blobs.Get(ctx, given.GetFileBlob())
	if err != nil {
		return err
	}
	defer blob.Close()
	file, err := io.ReadAll(blob)
	if err != nil {
		return err
	}
	if t.proxy != nil && t.preset.Repoint != nil {
		file = t.preset.Repoint(file)
	}
	files := t.sessionFiles()
	files.File = t.preset.Adopt(given, t.options.Dir)
	_, err = sandboxapi.PlaceSession.Stream(ctx, t.options.Sandbox, files, sandboxapi.Streams{In: bytes.NewReader(file)})
	return err
}

func (t *turn) sessionParams(capabilities protocol.AgentCapabilities) protocol.NewSessionRequest {
	r := t.running
	params := protocol.NewSessionRequest{Cwd: t.options.Dir, Meta: r.launch.Meta, McpServers: []protocol.McpServer{{
		Stdio: &protocol.McpServerStdio{
			Name: toolserver.Name, Command: r.sandbox.Program, Args: []string{RelayCommand, r.server.ToolSocket}, Env: []protocol.EnvVariable{},
		},
	}}}
	if !r.launch.Instructed && capabilities.SessionCapabilities.SystemPrompt != nil {
		r.launch.Instructed = true
		params.SystemPrompt = &protocol.SystemPrompt{
			Mode: protocol.SystemPromptModeAppend, Content: []protocol.ContentBlock{protocol.TextBlock(t.instructions())},
		}
	}
	return params
}

func (t *turn) loadSession(ctx context.Context, capabilities protocol.AgentCapabilities, params protocol.NewSessionRequest) error {
	if !capabilities.LoadSession {
		return errors.New("it cannot load a session")
	}
	_, err := request[protocol.LoadSessionResponse](ctx, t, protocol.AgentMethodSessionLoad, protocol.LoadSessionRequest{
		SessionId: t.sessionID(), Cwd: params.Cwd, Meta: params.Meta, McpServers: params.McpServers, SystemPrompt: params.SystemPrompt,
	})
	if err != nil {
		return err
	}
	// Some agents go on replaying after their answer. With the proxy, the first model
	// request marks the end of that, and else a lull does.
	t.running.replaying = t.proxy != nil
	for open := t.proxy == nil; open && ctx.Err() == nil; {
		select {
		case _, open = <-t.running.link.Messages:
		case <-time.After(longLull):
			open = false
		}
	}
	return nil
}

// newSession starts afresh. If there was a conversation, lost says why it is not loaded.
func (t *turn) newSession(ctx context.Context, params protocol.NewSessionRequest, lost error) error {
	created, err := request[protocol.NewSessionResponse](ctx, t, protocol.AgentMethodSessionNew, params)
	if err != nil {
		return err
	}
	t.session = &pb.SessionCheckpoint{Name: t.preset.Name, Id: string(created.SessionId)}
	if slices.ContainsFunc(t.worker.Transcript(), isAgentStep) {
		t.notice("the agent begins a new session, and is given the conversation so far as context, because %v", lost)
	}
	return nil
}
