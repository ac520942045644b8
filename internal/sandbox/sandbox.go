//go:build unix

// Package sandbox is the agent's side of a pod. At the worker's request it fills and
// checkpoints the workspace, runs programs, and acts on files. It holds no credential
// but those that the user has given the agent.
package sandbox

import (
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/sandbox/machine"
	"agentrun.dev/agentrun/internal/sandbox/sessionfiles"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace"
)

// Options say where a sandbox works.
type Options struct {
	// Dir is the workspace, and StateDir a folder outside it that the agent has no reason to touch.
	Dir, StateDir, Home string
	// InPlace says that Dir is a user's own folder, which is neither filled nor checkpointed.
	InPlace bool
	// Env is the environment of the agent's programs.
	Env []string
	// Masker knows the Secrets in Env.
	Masker *secret.Masker
	// Log is the container's log.
	Log io.Writer
}

type sandbox struct {
	Options
	worker *sandboxapi.Peer

	// mu guards the fields below.
	mu sync.Mutex
	// workspace is nil until it is being prepared.
	workspace *workspace.Workspace
	// addedEnv is what the workspace and the run add to Env.
	addedEnv []string
	warnings []string

	// sessionMu is held while session, which is nil until its first use, is used.
	sessionMu sync.Mutex
	session   *sessionfiles.Keeper
}

// Serve does what the worker at the other end of conn asks, until it hangs up.
func Serve(conn net.Conn, options Options) {
	sandboxapi.Serve(conn, func(worker *sandboxapi.Peer) {
		s := &sandbox{Options: options, worker: worker}
		sandboxapi.Describe.Handle(worker, s.describe)
		sandboxapi.Prepare.Handle(worker, s.prepare)
		sandboxapi.CatchUp.Handle(worker, s.catchUp)
		sandboxapi.Checkpoint.Handle(worker, s.checkpoint)
		sandboxapi.CheckpointClone.Handle(worker, s.checkpointClone)
		sandboxapi.RestoreOverlay.Handle(worker, s.restoreOverlay)
		sandboxapi.SaveOverlay.Handle(worker, s.saveOverlay)
		s.handleInstall()
		sandboxapi.Merge.Handle(worker, s.merge)
		sandboxapi.Exec.HandleStream(worker, s.exec)
		sandboxapi.CallTool.Handle(worker, s.callTool)
		sandboxapi.ReadText.Handle(worker, s.readText)
		sandboxapi.WriteHomeFile.HandleStream(worker, s.writeHomeFile)
		sandboxapi.SaveSession.Handle(worker, s.saveSession)
		sandboxapi.RestoreSession.Handle(worker, s.restoreSession)
		sandboxapi.PlaceSession.HandleStream(worker, s.placeSession)
		sandboxapi.Log.HandleStream(worker, s.log)
	})
}

// InProcess starts a sandbox in this process, and returns the worker's end of it.
// stop returns once the programs that it was running have ended.
func InProcess(options Options) (peer *sandboxapi.Peer, stop func()) {
	near, far := net.Pipe()
	var serving sync.WaitGroup
	serving.Go(func() { Serve(far, options) })
	peer = sandboxapi.Open(near)
	return peer, func() {
		peer.Close()
		serving.Wait()
	}
}

func (s *sandbox) describe(context.Context, sandboxapi.None) (sandboxapi.Description, error) {
	description := sandboxapi.Description{Home: s.Home, HasBash: hasProgram("bash")}
	for _, variable := range s.Env {
		if name, hosts, _ := strings.Cut(variable, "="); strings.EqualFold(name, "NO_PROXY") && hosts != "" {
			description.NoProxy = strings.TrimPrefix(description.NoProxy+","+hosts, ",")
		}
	}
	var err error
	description.Program, err = os.Executable()
	return description, err
}

func hasProgram(name string) bool {
	_, err := exec.LookPath(name)
	return err == nil
}

// environment is that of the agent's programs, with more variables.
func (s *sandbox) environment(more ...string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Concat(s.Env, s.addedEnv, more)
}

func (s *sandbox) machine() machine.Machine {
	return machine.Machine{Dir: s.Dir, Env: s.environment(), Masker: s.Masker}
}

func (s *sandbox) callTool(ctx context.Context, call sandboxapi.ToolCall) (sandboxapi.ToolResult, error) {
	return s.machine().Call(ctx, call.Name, call.Arguments)
}

func (s *sandbox) readText(_ context.Context, request sandboxapi.ReadTextRequest) (sandboxapi.Text, error) {
	content, whole, err := s.machine().ReadStart(request.Path, request.Limit)
	// The writer is not closed after a cut, so it holds back a secret's first half.
	var text strings.Builder
	masked := s.Masker.Writer(&text)
	_, _ = io.WriteString(masked, strings.TrimPrefix(content, "\uFEFF"))
	if whole {
		_ = masked.Close()
	}
	return sandboxapi.Text{Text: text.String(), Whole: whole}, err
}

func (s *sandbox) log(_ context.Context, _ sandboxapi.None, streams sandboxapi.Streams) (sandboxapi.None, error) {
	_, err := io.Copy(s.Log, streams.In)
	return sandboxapi.None{}, err
}
