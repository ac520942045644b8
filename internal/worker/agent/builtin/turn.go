package builtin

import (
	"context"
	"errors"

	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// turn is the agent at work on one turn. Its methods return an ending, an error
// of the worker's, or neither if the turn goes on.
type turn struct {
	*builtin
	worker agent.Turn
	// overflows counts the requests in a row that were too long for the model.
	overflows int
}

// step does the one thing that the transcript calls for next.
func (t *turn) step(ctx context.Context) (*pb.TurnEnded, error) {
	if err := t.toolbox.update(ctx, t.worker); err != nil {
		return nil, err
	}
	t.history.Update(t.worker.Transcript())
	if uses := t.history.Unanswered(); len(uses) > 0 {
		return t.answerNext(ctx, uses)
	}
	if ending := endingOf(t.history.Latest()); ending != nil {
		return ending, nil
	}
	if err := t.worker.BeforeModelCall(ctx); err != nil {
		return nil, err
	}
	t.history.Update(t.worker.Transcript())
	if t.history.Exceeds(compactionThreshold(t.config.GetModel())) {
		return t.compact(ctx)
	}
	return t.askModel(ctx)
}

func (t *turn) askModel(ctx context.Context) (*pb.TurnEnded, error) {
	response, err := t.complete(ctx, model.Request{Preamble: t.toolbox.preamble, Messages: t.history.Messages()})
	switch {
	case err == nil:
		t.overflows = 0
		t.noteTruncation(response.GetUsage())
		makeIDsUnique(response, t.worker.Transcript())
		t.worker.Record(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: response}})
		return nil, nil
	case isKind(err, model.ContextOverflow) && t.overflows < maxOverflows && t.history.CanCut():
		t.overflows++
		if err := t.worker.BeforeModelCall(ctx); err != nil {
			return nil, err
		}
		return t.compact(ctx)
	case isKind(err, model.StaleReasoning) && t.history.DropReasoning(t.worker.Transcript()):
		return nil, nil
	default:
		return modelFailure(err)
	}
}

func (t *turn) complete(ctx context.Context, request model.Request) (*pb.ModelResponse, error) {
	t.worker.SetActivity("waiting for the model")
	defer t.worker.SetActivity("")
	return model.Retry(ctx, t.model, request, t.worker.SetActivity)
}

func isKind(err error, kind model.Kind) bool {
	failure, ok := errors.AsType[*model.Error](err)
	return ok && failure.Kind == kind
}
