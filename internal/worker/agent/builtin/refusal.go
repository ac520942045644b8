package builtin

import (
	"context"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/draft"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// remedy is a way to get past a refusal whose cause is not known. Each gives up more
// of the conversation than the one before, and after the last none of its past is
// left. So nothing in a transcript can block a run for good.
type remedy int

const (
	summariseOlderPart remedy = iota
	summarisePast
	summariseNewInputs
	dropPast
	noRemedyLeft
)

const (
	maxProbeBytes = 4 << 10
	probeText     = "This request only tests the connection. Call no tool, and answer with the one word OK."
)

// getPast applies the next remedy for a refusal that may lie in the conversation.
func (t *turn) getPast(ctx context.Context, refusal *model.Error) (*pb.TurnEnded, error) {
	if !t.history.CanCut() || t.remedy == noRemedyLeft {
		return modelFailure(refusal)
	}
	if t.remedy == summariseOlderPart {
		if answered, err := t.probe(ctx); err != nil {
			return nil, err
		} else if !answered {
			return modelFailure(refusal)
		}
		t.worker.Record(transcript.Notice("the model's server takes a short request but not this conversation, which is therefore being shortened: " + refusal.Message))
	}
	if err := t.worker.BeforeModelCall(ctx); err != nil {
		return nil, err
	}
	for {
		remedy := t.remedy
		t.remedy++
		switch {
		case remedy == summariseOlderPart && t.history.HasAnswers():
			return t.compact(ctx, t.olderPart())
		case remedy == summarisePast && t.history.HasPast():
			return t.compact(ctx, t.history.CutPast())
		case remedy == summariseNewInputs && len(t.history.NewInputs()) > maxProbeBytes:
			return t.compact(ctx, t.history.Cut(0))
		case remedy == dropPast:
			cut := t.history.CutPast()
			cut.WithoutPrompt, cut.EarlierSummary = true, ""
			t.leaveOut(cut)
			return nil, nil
		}
	}
}

// probe reports whether the model answers a request with the same settings, tools and
// new inputs, and no past. If it does not, giving up the past would gain nothing.
func (t *turn) probe(ctx context.Context) (answered bool, err error) {
	if err := t.worker.BeforeModelCall(ctx); err != nil {
		return false, err
	}
	text := plaintext.Shorten(t.history.NewInputs(), maxProbeBytes) + "\n\n" + probeText
	response, err := t.model.Complete(draft.Into(ctx, nil), model.Request{
		Preamble: t.toolbox.preamble, Messages: []*model.Message{{Texts: []string{text}}}, Wasted: t.recordUsage,
	})
	if err == nil {
		t.recordUsage(response.GetUsage())
	}
	return err == nil, ctx.Err()
}
