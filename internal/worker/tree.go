package worker

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxSpawnBytes leaves room in the request for the checkpoint's id.
const maxSpawnBytes = workerenv.MaxRPCBytes - 1<<10

func (t *turn) spawn(ctx context.Context, _ *pb.ToolUse, args tools.RunAgentsArgs) (string, error) {
	request := &pb.SpawnRequest{}
	for _, child := range args.Agents {
		request.Children = append(request.Children, &pb.SpawnRequest_Child{Name: child.Name, Prompt: child.Prompt})
	}
	if len(request.Children) == 0 {
		return "", toolError("no children were named")
	}
	if proto.Size(request) > maxSpawnBytes {
		return "", toolError("these prompts are too long for one call: start fewer children at a time")
	}
	t.worker.filesMu.Lock()
	defer t.worker.filesMu.Unlock()
	t.worker.saveOverlay(ctx)
	var err error
	if request.Checkpoint, err = t.worker.checkpoint(ctx); err != nil {
		return "", err
	}
	response, err := t.worker.Gateway.Spawn(ctx, request)
	if err != nil {
		return "", err
	}

	var lines []string
	refused := false
	for _, result := range response.GetResults() {
		if result.GetError() != "" {
			refused = true
			lines = append(lines, fmt.Sprintf("%s: not started: %s", result.GetName(), result.GetError()))
		} else {
			lines = append(lines, fmt.Sprintf("%s: started as %s", result.GetName(), result.GetRunName()))
		}
	}
	return reportOf(strings.Join(lines, "\n"), refused)
}

func (t *turn) send(ctx context.Context, use *pb.ToolUse, args tools.SendMessageArgs) (string, error) {
	// To the gateway, no receiver means the run's own prompt.
	if args.To == "" {
		return "", toolError("name the receiver: parent, a child's name, or a run's name")
	}
	if len(args.Text) > workerenv.MaxTextBytes {
		return "", toolError(fmt.Sprintf("the message has %d bytes, and the limit is %d", len(args.Text), workerenv.MaxTextBytes))
	}
	response, err := t.worker.Gateway.Send(ctx, &pb.SendRequest{CallId: t.callID(use), To: args.To, Text: args.Text})
	return "Sent to " + response.GetRunName() + ".", err
}

func (t *turn) merge(ctx context.Context, _ *pb.ToolUse, args tools.MergeAgentChangesArgs) (string, error) {
	files, err := t.worker.Gateway.GetChildFiles(ctx, args.Name)
	if err != nil {
		return "", err
	}
	result, err := sandboxapi.Merge.Call(ctx, t.worker.sandboxes.Agent, sandboxapi.MergeRequest{
		Child: files.GetRunName(), Base: files.GetBaseCheckpoint(), Theirs: files.GetCheckpoint(),
	})
	// What is wrong with a child's files need not end its parent.
	if final, ok := errors.AsType[*sandboxapi.Error](err); ok && final.Reason != "" && !superseded(err) {
		return "", toolError(final.Error())
	}
	if err != nil {
		return "", err
	}
	return reportOf(result.Report, result.Conflicted)
}

// reportOf returns a tool's report as an error if the agent has to act on it.
func reportOf(text string, needsAction bool) (string, error) {
	if needsAction {
		return "", toolError(text)
	}
	return text, nil
}
