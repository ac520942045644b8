package toolserver

import (
	"context"
	"encoding/json"
	"io"
	"net"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// serveHook answers one PreToolUse hook. To say nothing is to let the tool run.
func (s *Server) serveHook(ctx context.Context, conn net.Conn) {
	var event struct {
		Name  string          `json:"tool_name"`
		Input json.RawMessage `json:"tool_input"`
	}
	data, _ := io.ReadAll(io.LimitReader(conn, workerenv.MaxRPCBytes))
	verdict := &pb.ToolOutput{Text: "The worker could not read this call, to check whether it needs approval.", IsError: true}
	if json.Unmarshal(data, &event) == nil {
		verdict = ask(ctx, s.Checks, event.Name, string(event.Input))
	}
	if verdict.GetIsError() {
		_ = json.NewEncoder(conn).Encode(map[string]map[string]string{"hookSpecificOutput": {
			"hookEventName": "PreToolUse", "permissionDecision": "deny", "permissionDecisionReason": verdict.GetText(),
		}})
	}
}
