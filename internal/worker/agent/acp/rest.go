package acp

import (
	"context"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// HoldsRequest reports whether the agent's process waits for an approval.
func (a *Agent) HoldsRequest() bool {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.running != nil && a.running.held != nil
}

// Suspend stops the agent's process. The next turn loads its session in a new one.
func (a *Agent) Suspend() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.stop()
}

func (a *Agent) stop() {
	if a.running == nil {
		return
	}
	a.running.stop()
	// An agent may write its last lines only as it exits.
	a.running, a.unsaved = nil, a.session != nil
}

// Save stores the session's files, and returns nil if there is nothing new to record.
func (a *Agent) Save(ctx context.Context) (*pb.SessionCheckpoint, error) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.unsaved || a.session == nil {
		return nil, nil
	}
	stored, err := sandboxapi.SaveSession.Call(ctx, a.options.Sandbox, a.sessionFiles())
	if err != nil {
		return nil, err
	}
	a.unsaved = false
	if stored.ID == "" || stored.ID == a.session.GetFiles().GetId() {
		return nil, nil
	}
	a.session.Files = &pb.Checkpoint{Id: stored.ID}
	return proto.CloneOf(a.session), nil
}

func (a *Agent) sessionFiles() sandboxapi.Session {
	return sandboxapi.Session{Paths: a.preset.SessionPaths, MaxBytes: a.options.Config.GetWorkspace().GetMaxBytes()}
}
