// Package local offers the built-in agent the tools that act in its sandbox: a
// shell, and reading, writing and editing files.
package local

import (
	"context"
	"fmt"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/toolimage"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxResultBytes is above what any of the tools gives, unless the agent has replaced it.
const maxResultBytes = 64 << 10

// Tool is a tool that the agent runs itself.
type Tool struct {
	tools.Definition
	// ReadOnly tools have no side effects.
	ReadOnly bool
	// Run returns what the model is to read, unless ctx has ended.
	Run func(ctx context.Context, arguments string) *pb.ToolOutput
}

// Tools returns the sandbox's tools, always in the same order.
func Tools(ctx context.Context, sandbox *sandboxapi.Peer) ([]Tool, error) {
	description, err := sandboxapi.Describe.Call(ctx, sandbox, sandboxapi.None{})
	if err != nil {
		return nil, err
	}
	var all []Tool
	for _, definition := range tools.Machine(description.HasBash) {
		all = append(all, Tool{
			Definition: definition,
			ReadOnly:   definition.Name == tools.ReadFile,
			Run: func(ctx context.Context, arguments string) *pb.ToolOutput {
				output, err := run(ctx, sandbox, sandboxapi.ToolCall{Name: definition.Name, Arguments: arguments})
				if err != nil {
					return &pb.ToolOutput{Text: plaintext.Valid(err.Error()), IsError: true}
				}
				return output
			},
		})
	}
	return all, nil
}

func run(ctx context.Context, sandbox *sandboxapi.Peer, call sandboxapi.ToolCall) (*pb.ToolOutput, error) {
	result, err := sandboxapi.CallTool.Call(ctx, sandbox, call)
	if err != nil {
		return nil, err
	}
	if result.Image == nil {
		return &pb.ToolOutput{Text: plaintext.Shorten(result.Text, maxResultBytes)}, nil
	}
	image, err := toolimage.New(result.Image)
	if err != nil {
		return nil, fmt.Errorf("the image cannot be shown: %w; make a smaller PNG or JPEG of it with shell", err)
	}
	return &pb.ToolOutput{Text: toolimage.Label(image), Images: []*pb.Image{image}}, nil
}
