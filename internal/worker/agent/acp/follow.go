package acp

import (
	"context"
	"time"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"agentrun.dev/agentrun/internal/worker/agent"
	"agentrun.dev/agentrun/internal/worker/agent/acp/link"
	"agentrun.dev/agentrun/internal/worker/agent/acp/modelproxy"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// follower follows one prompt.
//
// A prompt that has to end early does so when the agent next asks its model: the
// proxy answers, and no model call is spent. Failing that, it is cancelled.
type follower struct {
	*turn
	cancelled bool
	// overdue rings when the agent has had its time to yield.
	overdue <-chan time.Time
}

func (t *turn) sendPrompt() {
	t.running.prompt = link.Call(t.running.link, protocol.AgentMethodSessionPrompt, protocol.PromptRequest{
		SessionId: t.sessionID(), Prompt: []protocol.ContentBlock{protocol.TextBlock(t.untold)},
	})
	t.untold = ""
	_ = t.takeTrouble()
}

func (t *turn) cancelPrompt() {
	if t.running.prompt.IsValid() {
		link.Notify(t.running.link, protocol.AgentMethodSessionCancel, protocol.CancelNotification{SessionId: t.sessionID()})
	}
}

func (t *turn) takeTrouble() *model.Error {
	if t.proxy == nil {
		return nil
	}
	return t.proxy.TakeTrouble()
}

// follow returns once the prompt has ended, or a call waits for approval.
func (t *turn) follow(ctx context.Context) (ending *pb.TurnEnded, err error) {
	f, r := &follower{turn: t}, t.running
	silence := time.NewTimer(t.options.Timeouts.Silence)
	defer silence.Stop()
	for ending == nil && err == nil {
		side := t.sideChannels()
		select {
		case <-ctx.Done():
			err = context.Cause(ctx)
		case message, open := <-r.link.Messages:
			ending, err = f.onMessage(ctx, message, open)
		case call := <-side.tools:
			r.aside = &aside{tool: &call}
		case check := <-side.checks:
			r.aside = &aside{check: &check}
		case call := <-side.model:
			r.aside = &aside{model: &call}
		case <-side.due:
			ending, err = f.onAside(ctx)
		case <-f.overdue:
			ending, err = f.onOverdue()
		case <-silence.C:
			if len(r.calls) == 0 && (t.proxy == nil || !t.proxy.Busy()) {
				err = faultf(reasonAgentHung, "the agent has sent nothing for %s, with no tool or model call under way", t.options.Timeouts.Silence)
			}
		}
		silence.Reset(t.options.Timeouts.Silence)
		if t.ending != nil && f.overdue == nil {
			f.overdue = time.After(t.options.Timeouts.Yield)
		}
	}
	return ending, err
}

func (f *follower) mustYield() bool { return f.ending != nil || f.untold != "" }

func (f *follower) cancel() {
	if !f.cancelled {
		f.cancelled, f.overdue = true, time.After(f.options.Timeouts.Yield)
		f.cancelPrompt()
		f.prompted = !f.preset.ForgetsCancelled
	}
}

func (f *follower) onOverdue() (*pb.TurnEnded, error) {
	switch {
	case !f.cancelled:
		f.cancel()
	case f.ending == nil:
		return nil, faultf(reasonAgentHung, "the agent did not stop within %s of session/cancel", f.options.Timeouts.Yield)
	default:
		return f.ending, nil
	}
	return nil, nil
}

func (f *follower) onModelCall(ctx context.Context, call modelproxy.Call) error {
	if f.mustYield() {
		call.End()
		return nil
	}
	if call.Main {
		if err := f.prepareMainCall(); err != nil {
			return err
		}
	}
	// A call to any model counts. On an error the request stays unanswered until the agent is stopped.
	f.recordUsage()
	if err := f.worker.BeforeModelCall(ctx); err != nil {
		return err
	}
	call.Admit()
	return nil
}

func (f *follower) prepareMainCall() error {
	f.running.replaying = false
	f.recordText()
	activity := "waiting for the model"
	if trouble := f.takeTrouble(); trouble != nil && trouble.Kind == model.KeyRefused {
		// Agents go on trying for minutes.
		return modelFault(trouble)
	} else if trouble != nil {
		activity = "trying the model again after " + trouble.Message
	}
	f.worker.SetActivity(activity)
	return nil
}

func (f *follower) onMessage(ctx context.Context, message jsonrpc.Message, open bool) (*pb.TurnEnded, error) {
	switch message := message.(type) {
	case *jsonrpc.Response:
		if message.ID == f.running.prompt {
			f.running.prompt = jsonrpc.ID{}
			return f.onAnswer(message)
		}
	case *jsonrpc.Request:
		switch message.Method {
		case protocol.ClientMethodSessionUpdate:
			finished, err := f.onUpdate(ctx, message.Params)
			// Without the proxy, a tool's end is the last sign before the next model request.
			if finished && f.proxy == nil && f.mustYield() {
				f.cancel()
			}
			return nil, err
		case protocol.ClientMethodSessionRequestPermission:
			return f.onPermissionRequest(ctx, message, f.cancelled)
		}
		f.running.passOver(message)
	}
	switch {
	case open:
		return nil, nil
	case f.ending != nil:
		return f.ending, nil
	}
	return nil, f.exitFault()
}

// onAnswer says how the prompt's end would end the turn.
func (f *follower) onAnswer(response *jsonrpc.Response) (*pb.TurnEnded, error) {
	f.recordText()
	answer, err := decodeResponse[protocol.PromptResponse](protocol.AgentMethodSessionPrompt, response)
	if usage := answer.Usage; usage != nil && f.proxy == nil {
		// As in the proxy, what is written to a prompt cache counts as input.
		if written := usage.CachedWriteTokens; written != nil {
			usage.InputTokens += *written
		}
		f.worker.Record(&pb.Entry{Kind: &pb.Entry_Usage{Usage: &pb.Usage{
			InputTokens: &usage.InputTokens, OutputTokens: &usage.OutputTokens, CacheReadTokens: usage.CachedReadTokens,
		}}})
	}
	stopped := agent.Stopped(f.said)
	// Codex reports a model's error as its own last words.
	trouble := f.takeTrouble()
	switch {
	case f.ending != nil:
		return f.ending, nil
	case f.cancelled:
		return stopped, nil
	case trouble != nil:
		return nil, modelFault(trouble)
	case err != nil:
		return nil, err
	case answer.StopReason == protocol.StopReasonEndTurn, f.untold != "":
		return stopped, nil
	}
	return agent.Failed(reasonAgentFailed, "the agent stopped early, giving the reason %q: %s", answer.StopReason, f.said), nil
}
