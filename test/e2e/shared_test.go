//go:build e2e

package e2e

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// scriptSpec is a run with a prompt, whose agent is a shell script.
func scriptSpec(script string) v1.AgentRunSpec {
	return v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(script)}
}

// modelSpec is a run with a prompt, whose built-in agent is given these replies.
func modelSpec(ns *harness.Namespace, replies ...modelserver.Reply) (v1.AgentRunSpec, *harness.Model) {
	model := ns.Model(modelserver.Anthropic, modelserver.Steps(replies...))
	return v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()}, model
}

// inputsByTurn describes each turn's inputs, as "kind from phase: text".
func inputsByTurn(entries harness.Transcript) [][]string {
	var turns [][]string
	for _, entry := range entries {
		if entry.GetTurnStarted() != nil {
			turns = append(turns, nil)
		}
		if input := entry.GetInput(); input != nil {
			label := strings.Join(strings.Fields(transcript.InputKind(input.GetKind())+" "+input.GetFrom()+" "+input.GetPhase()), " ")
			turns[len(turns)-1] = append(turns[len(turns)-1], label+": "+input.GetText())
		}
	}
	return turns
}

// waitOutcomes describes each call of wait_for_events as "call variant, result variant".
func waitOutcomes(entries harness.Transcript) []string {
	results := harness.Entries(entries, (*pb.Entry).GetToolResult)
	var outcomes []string
	for _, call := range harness.Entries(entries, (*pb.Entry).GetToolCall) {
		if call.GetUse().GetName() != "wait_for_events" {
			continue
		}
		outcome := "open"
		if i := slices.IndexFunc(results, func(r *pb.ToolResult) bool { return r.GetCallId() == call.GetUse().GetId() }); i >= 0 {
			outcome = variantOf(results[i])
		}
		outcomes = append(outcomes, variantOf(call)+", "+outcome)
	}
	return outcomes
}

func variantOf(message protoreflect.ProtoMessage) string {
	reflected := message.ProtoReflect()
	return string(reflected.WhichOneof(reflected.Descriptor().Oneofs().ByName("variant")).Message().Name())
}
