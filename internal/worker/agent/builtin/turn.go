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
	// remedy is the next to try on a refusal whose cause is not known.
	remedy     remedy
	repetition repetition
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
	if ending := t.checkProgress(); ending != nil {
		return ending, nil
	}
	if err := t.worker.BeforeModelCall(ctx); err != nil {
		return nil, err
	}
	t.history.Update(t.worker.Transcript())
	if t.history.Exceeds(compactionThreshold(t.config.GetModel())) {
		return t.compact(ctx, t.olderPart())
	}
	return t.askModel(ctx)
}

func (t *turn) askModel(ctx context.Context) (*pb.TurnEnded, error) {
	response, err := t.complete(ctx, model.Request{Preamble: t.toolbox.preamble, Messages: t.history.Messages()})
	switch failure, failed := errors.AsType[*model.Error](err); {
	case err == nil:
		t.overflows, t.remedy = 0, summariseOlderPart
		t.noteTruncation(response.GetUsage())
		makeIDsUnique(response, t.worker.Transcript())
		t.worker.Record(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: response}})
		return nil, nil
	case model.IsKind(err, model.ContextOverflow) && t.overflows < maxOverflows && t.history.CanCut():
		t.overflows++
		if err := t.worker.BeforeModelCall(ctx); err != nil {
			return nil, err
		}
		return t.compact(ctx, t.olderPart())
	case model.IsKind(err, model.StaleReasoning) && t.history.DropReasoning(t.worker.Transcript()):
		return nil, nil
	case failed && failure.MayLieInConversation():
		return t.getPast(ctx, failure)
	default:
		return modelFailure(err)
	}
}

func (t *turn) complete(ctx context.Context, request model.Request) (*pb.ModelResponse, error) {
	t.worker.SetActivity("waiting for the model")
	defer t.worker.SetActivity("")
	request.Wasted = t.recordUsage
	return model.Retry(ctx, t.model, request, t.worker.SetActivity)
}

// recordUsage counts a model call that leaves no answer in the transcript.
func (t *turn) recordUsage(usage *pb.Usage) {
	t.worker.Record(&pb.Entry{Kind: &pb.Entry_Usage{Usage: usage}})
}
