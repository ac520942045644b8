package builtin

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent/builtin/local"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Why a tool use was not run.
const (
	notRunStale     = "Not run: your turn ended before this call's time came. Call it again if it is still needed."
	notRunSecond    = "Not run: only one of wait_for_events, ask_user and finish_task can end a turn, and the first counts."
	notRunOvertaken = "Not run: new input has arrived, and follows. Read it, then decide how your turn ends."
)

const maxActivityBytes = 200

func endsTurn(use *pb.ToolUse) bool {
	return slices.Contains([]string{tools.WaitForEvents, tools.AskUser, tools.FinishTask}, use.GetName())
}

// answerNext deals with one of the latest answer's uses that have no result. The
// use that ends the turn comes last, so that it leaves none of them open.
func (t *turn) answerNext(ctx context.Context, unanswered []*pb.ToolUse) (*pb.TurnEnded, error) {
	answer := t.history.Latest()
	// Only a user's decision carries an answer over into another turn.
	if !answer.InThisTurn && !slices.ContainsFunc(answer.Uses, func(use *pb.ToolUse) bool { return t.decisionOn(use) != nil }) {
		t.worker.Record(refusals(notRunStale, unanswered...)...)
		return nil, nil
	}
	var ending *pb.ToolUse
	if i := slices.IndexFunc(answer.Uses, endsTurn); i >= 0 {
		ending = answer.Uses[i]
	}
	use := unanswered[0]
	if use == ending && len(unanswered) > 1 {
		use = unanswered[1]
	}

	if reason := t.objectionTo(use, ending); reason != "" {
		t.worker.Record(refusals(reason, use)...)
		return nil, nil
	}
	if t.needsApproval(use) {
		switch decision := t.decisionOn(use); {
		case decision == nil:
			return t.requestApproval(use), nil
		case !decision.GetApproval().GetApproved():
			t.recordDenial(use, unanswered, decision.GetText())
			return nil, nil
		}
	}
	return t.run(ctx, use)
}

// objectionTo says why a use cannot be run, if it cannot.
func (t *turn) objectionTo(use, ending *pb.ToolUse) string {
	switch {
	case endsTurn(use) && use != ending:
		return notRunSecond
	case use == ending && t.history.Latest().Overtaken:
		// The input counts as delivered, so it would not end a wait.
		return notRunOvertaken
	case !t.toolbox.has(use.GetName()):
		return fmt.Sprintf("There is no tool %q. The tools are: %s.", use.GetName(), strings.Join(t.toolbox.names(), ", "))
	case !model.IsObject(use.GetArguments()):
		return "Not run: the arguments must be one well-formed JSON object."
	}
	return ""
}

func (t *turn) run(ctx context.Context, use *pb.ToolUse) (*pb.TurnEnded, error) {
	t.worker.SetActivity(plaintext.Shorten(use.GetName()+" "+use.GetArguments(), maxActivityBytes))
	defer t.worker.SetActivity("")
	if tool, ok := t.toolbox.own[use.GetName()]; ok {
		return nil, t.runOwn(ctx, tool, use)
	}
	outcome, err := t.worker.Orchestrate(ctx, use)
	return outcome.Ending, err
}

// runOwn stores a call before it has any effect, and its result with its effects.
func (t *turn) runOwn(ctx context.Context, tool local.Tool, use *pb.ToolUse) error {
	t.worker.Record(transcript.Call(transcript.FunctionCall(use)))
	if !tool.ReadOnly {
		if err := t.worker.Flush(ctx); err != nil {
			return err
		}
	}
	output := tool.Run(ctx, use.GetArguments())
	if ctx.Err() != nil {
		return ctx.Err()
	}
	result := transcript.Output(use.GetId(), output)
	if tool.ReadOnly {
		t.worker.Record(result)
		return nil
	}
	return t.worker.RecordWithFiles(ctx, result)
}

// refusals returns a tool error for each of uses.
func refusals(reason string, uses ...*pb.ToolUse) []*pb.Entry {
	var entries []*pb.Entry
	for _, use := range uses {
		entries = append(entries, transcript.Output(use.GetId(), &pb.ToolOutput{Text: reason, IsError: true}))
	}
	return entries
}
