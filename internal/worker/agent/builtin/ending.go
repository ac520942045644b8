package builtin

import (
	"cmp"
	"errors"

	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/builtin/history"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Reasons for a run's status.
const (
	reasonModelAnswerCut    = "ModelAnswerCut"
	reasonModelAnswerEmpty  = "ModelAnswerEmpty"
	reasonModelRefused      = "ModelRefused"
	reasonNoProgress        = "NoProgress"
	reasonToolCallNotParsed = "ToolCallNotParsed"
)

// maxFruitless is how many cut, empty or unparsed answers in a row end a turn.
const maxFruitless = 3

// endingOf returns how the model's latest answer ends the turn, or nil if the
// model is to be asked again.
func endingOf(answer history.Answer) *pb.TurnEnded {
	switch {
	case !answer.InThisTurn || answer.Overtaken || len(answer.Uses) > 0:
		return nil
	case answer.Stop == pb.ModelResponse_STOP_REFUSED:
		return agent.Failed(reasonModelRefused, "the model refused to answer: %s", cmp.Or(answer.Text, "it gave no reason"))
	case answer.Fruitless == 0:
		return agent.Stopped(answer.Text)
	case answer.Fruitless < maxFruitless:
		return nil
	case answer.Stop == pb.ModelResponse_STOP_TOKEN_LIMIT:
		return agent.Failed(reasonModelAnswerCut, "%d answers in a row were cut at the token limit; raise model.maxOutputTokens", answer.Fruitless)
	case answer.Stop == pb.ModelResponse_STOP_UNPARSED_CALL:
		return agent.Failed(reasonToolCallNotParsed, "the model keeps writing tool calls as text, so they were not run. Check the server's tool parser "+
			"for this model: in vLLM --enable-auto-tool-choice and --tool-call-parser, in llama.cpp --jinja and the chat template")
	default:
		return agent.Failed(reasonModelAnswerEmpty, "the model gave %d empty answers in a row", answer.Fruitless)
	}
}

// modelFailure turns a model's error into an ending, and passes any other on.
func modelFailure(err error) (*pb.TurnEnded, error) {
	if cause, ok := errors.AsType[*model.Error](err); ok {
		reason, message := cause.Status()
		return agent.Failed(reason, "%s", message), nil
	}
	return nil, err
}
