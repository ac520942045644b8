package transcript

import (
	"fmt"
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Render describes an entry for a person, in text that is safe for a terminal.
// It returns nothing for an entry with nothing to show, or of an unknown kind.
func Render(entry *pb.Entry) string { return plaintext.Printable(describe(entry)) }

func describe(entry *pb.Entry) string {
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_ExecutionStarted:
		return fmt.Sprintf("execution %d started in pod %s", kind.ExecutionStarted.GetNumber(), kind.ExecutionStarted.GetPodName())
	case *pb.Entry_SetupStep:
		if kind.SetupStep.GetFailed() {
			return labelled("set-up failed: "+kind.SetupStep.GetDescription(), kind.SetupStep.GetOutput())
		}
		return labelled("set-up done", kind.SetupStep.GetDescription())
	case *pb.Entry_SetupPhaseEnded:
		return "set-up ended"
	case *pb.Entry_TurnStarted:
		return fmt.Sprintf("turn %d started", kind.TurnStarted.GetNumber())
	case *pb.Entry_Input:
		return describeStop(kind.Input.GetAfterStop()) + labelled(InputLabel(kind.Input), TextWithFiles(kind.Input))
	case *pb.Entry_ModelResponse:
		return describeResponse(kind.ModelResponse)
	case *pb.Entry_ToolCall:
		return describeCall(kind.ToolCall.GetUse())
	case *pb.Entry_ToolResult:
		return describeResult(kind.ToolResult)
	case *pb.Entry_AgentOutput:
		return strings.TrimSuffix(kind.AgentOutput.GetText(), "\n")
	case *pb.Entry_TurnEnded:
		return fmt.Sprintf("turn %d %s", kind.TurnEnded.GetNumber(), describeEnding(kind.TurnEnded))
	case *pb.Entry_Checkpoint:
		return fmt.Sprintf("checkpoint %.12s", kind.Checkpoint.GetId())
	case *pb.Entry_Handoff:
		if kind.Handoff.GetSource() == "" {
			return ""
		}
		return "handed off from " + kind.Handoff.GetSource()
	case *pb.Entry_SessionCheckpoint:
		return fmt.Sprintf("checkpoint %.12s of the agent's session", kind.SessionCheckpoint.GetFiles().GetId())
	case *pb.Entry_Plan:
		return describePlan(kind.Plan)
	case *pb.Entry_Notice:
		return labelled("note", kind.Notice.GetText())
	case *pb.Entry_Compaction:
		return labelled("conversation summarised for the model", kind.Compaction.GetSummary())
	default:
		return ""
	}
}

// InputKind returns the word for a kind of input, as command agents read it.
func InputKind(kind pb.Input_Kind) string {
	switch kind {
	case pb.Input_KIND_PROMPT:
		return "prompt"
	case pb.Input_KIND_USER:
		return "user"
	case pb.Input_KIND_MESSAGE:
		return "message"
	case pb.Input_KIND_LIFECYCLE:
		return "lifecycle"
	case pb.Input_KIND_TIMEOUT:
		return "timeout"
	case pb.Input_KIND_APPROVAL:
		return "approval"
	}
	return "unknown"
}

// InputLabel says what an input is and who sent it, without its text.
func InputLabel(input *pb.Input) string {
	if user := input.GetUser(); user != "" {
		return fmt.Sprintf("%s (%s)", inputOrigin(input), user)
	}
	return inputOrigin(input)
}

func inputOrigin(input *pb.Input) string {
	switch {
	case input.GetKind() == pb.Input_KIND_LIFECYCLE:
		return fmt.Sprintf("child %s is %s", input.GetFrom(), input.GetPhase())
	case input.GetApproval().GetApproved():
		return "approved"
	case input.GetApproval() != nil:
		return "denied"
	case input.GetFrom() != "":
		return InputKind(input.GetKind()) + " from " + input.GetFrom()
	}
	return InputKind(input.GetKind())
}

// Said returns the text of a model's answer. Its tool uses have entries of their own.
func Said(response *pb.ModelResponse) string {
	var texts []string
	for _, block := range response.GetBlocks() {
		if text := strings.TrimSpace(block.GetText()); text != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n")
}

func describeResponse(response *pb.ModelResponse) string {
	if text := Said(response); text != "" {
		return labelled("agent", text)
	}
	return ""
}

func describePlan(plan *pb.Plan) string {
	text := "plan:"
	for _, step := range plan.GetSteps() {
		mark := " "
		switch step.GetState() {
		case pb.Plan_STATE_IN_PROGRESS:
			mark = ">"
		case pb.Plan_STATE_DONE:
			mark = "x"
		}
		text += "\n[" + mark + "] " + step.GetText()
	}
	return text
}

func describeCall(use *pb.ToolUse) string {
	if request := ParseRequest(use.GetName(), use.GetArguments()); request.HasLines() {
		return "call " + request.String()
	}
	return labelled("call "+use.GetName(), use.GetArguments())
}

func describeResult(result *pb.ToolResult) string {
	switch variant := result.GetVariant().(type) {
	case *pb.ToolResult_Output:
		if variant.Output.GetIsError() {
			return labelled("tool error", variant.Output.GetText())
		}
		return labelled("result", variant.Output.GetText())
	case *pb.ToolResult_WaitForEvents:
		return "the watchdog ended the wait"
	case *pb.ToolResult_Cancel:
		return "the agent stops waiting, and goes on"
	case *pb.ToolResult_Interrupted:
		return "the call was interrupted"
	default:
		return ""
	}
}

func describeEnding(ending *pb.TurnEnded) string {
	switch outcome := ending.GetOutcome().(type) {
	case *pb.TurnEnded_Finished_:
		if outcome.Finished.GetSuccess() {
			return labelled("finished the task", outcome.Finished.GetSummary())
		}
		return labelled("could not finish the task", outcome.Finished.GetSummary())
	case *pb.TurnEnded_Yielded_:
		return "ended, to wait for events"
	case *pb.TurnEnded_Question_:
		return labelled("ended with a question", outcome.Question.GetText())
	case *pb.TurnEnded_ApprovalRequest_:
		return labelled("needs approval "+outcome.ApprovalRequest.GetId(), ParseApproval(outcome.ApprovalRequest.GetText()).String())
	case *pb.TurnEnded_OverBudget_:
		return labelled("paused", outcome.OverBudget.GetMessage())
	case *pb.TurnEnded_Failure:
		return labelled("failed ("+outcome.Failure.GetReason()+")", outcome.Failure.GetMessage())
	default:
		// The text of Stopped repeats what the agent said last.
		return "ended"
	}
}

func labelled(label, text string) string {
	text = strings.TrimRight(text, " \t\r\n")
	if text == "" {
		return label
	}
	return label + ": " + text
}
