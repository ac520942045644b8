package tracing

import (
	"fmt"
	"time"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
	"go.opentelemetry.io/otel/trace"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const maxNameBytes = 128

// turnTrace makes the spans of one turn from its entries.
type turnTrace struct {
	run     *v1.AgentRun
	content content
	turn    span
	steps   []span
	// open holds, by call id, the place in steps of each tool that has no result yet.
	open   map[string]int
	inputs []string
}

// turnSpans returns the span of the turn that a write has ended, and those of its model calls and tools.
func turnSpans(w write, entries []*pb.Entry, withContent bool) []span {
	run, turn := w.after, w.before.Status.Turn
	t := turnTrace{run: run, content: content(withContent), open: map[string]int{}, turn: span{
		id: spanID(run.UID, fmt.Sprint("turn-", turn.Number)), parent: spanID(run.UID, ""), name: "invoke_agent " + run.Name,
		start: turn.Since.Time, end: w.at, failure: w.failure(), attributes: modelAttributes(run),
	}}
	t.turn.add(semconv.GenAIOperationNameInvokeAgent, semconv.GenAIAgentID(string(run.UID)), turnKey.Int(int(turn.Number)))
	t.turn.add(resumeAttributes(w.before.Status.LastResume)...)

	outcome, previous := "interrupted", t.turn.start
	for _, entry := range entries {
		at := entry.GetTime().AsTime()
		if ended := entry.GetTurnEnded(); ended != nil {
			t.turn.end, outcome = at, outcomeOf(ended)
			break
		}
		t.take(entry, previous, at)
		previous = at
	}
	t.turn.add(outcomeKey.String(outcome))
	t.turn.add(t.content.inputs(t.inputs)...)
	for _, i := range t.open {
		// A call that ends the turn is answered in the next, and is no failure.
		if t.steps[i].end = t.turn.end; outcome == "interrupted" {
			t.steps[i].failure = "interrupted"
		}
	}
	return append(t.steps, t.turn)
}

// take adds an entry. A model call has no entry for its start, but the agent makes it as soon as
// it has written the entry before.
func (t *turnTrace) take(entry *pb.Entry, previous, at time.Time) {
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_TurnStarted:
		t.turn.start = at
	case *pb.Entry_Input:
		t.inputs = append(t.inputs, kind.Input.GetText())
	case *pb.Entry_ModelResponse:
		// Without an API it is what an ACP agent said, whose model calls cannot be seen.
		if kind.ModelResponse.GetApi() == "" {
			return
		}
		t.addModelCall(previous, at, kind.ModelResponse.GetUsage(), append(t.content.answer(kind.ModelResponse),
			semconv.GenAIResponseFinishReasons(finishReason(kind.ModelResponse)))...)
	case *pb.Entry_Compaction:
		t.addModelCall(previous, at, kind.Compaction.GetUsage(), attribute.Bool("agentrun.compaction", true))
	case *pb.Entry_ToolCall:
		if kind.ToolCall.GetWaitForEvents() == nil {
			t.openTool(kind.ToolCall.GetUse(), at)
		}
	case *pb.Entry_ToolResult:
		t.closeTool(kind.ToolResult, at)
	}
}

func (t *turnTrace) addStep(step span) {
	step.id, step.parent = spanID(t.run.UID, fmt.Sprintf("%s-%d", t.turn.id, len(t.steps))), t.turn.id
	t.steps = append(t.steps, step)
}

func (t *turnTrace) addModelCall(start, end time.Time, usage *pb.Usage, attributes ...attribute.KeyValue) {
	call := span{name: "chat", kind: trace.SpanKindClient, start: start, end: end, attributes: modelAttributes(t.run)}
	if model := modelOf(t.run); model != nil {
		call.name += " " + model.Name
	}
	call.add(semconv.GenAIOperationNameChat)
	call.add(attributes...)
	if usage != nil && usage.InputTokens != nil {
		// Unlike status, the conventions count cached tokens as input.
		call.add(semconv.GenAIUsageInputTokensKey.Int64(usage.GetInputTokens() + usage.GetCacheReadTokens()))
	}
	if usage != nil && usage.CacheReadTokens != nil {
		call.add(semconv.GenAIUsageCacheReadInputTokensKey.Int64(usage.GetCacheReadTokens()))
	}
	if usage != nil && usage.OutputTokens != nil {
		call.add(semconv.GenAIUsageOutputTokensKey.Int64(usage.GetOutputTokens()))
	}
	t.addStep(call)
}

func (t *turnTrace) openTool(use *pb.ToolUse, at time.Time) {
	name := plaintext.Shorten(use.GetName(), maxNameBytes)
	t.open[use.GetId()] = len(t.steps)
	t.addStep(span{name: "execute_tool " + name, start: at, end: at, attributes: append(t.content.text(semconv.GenAIToolCallArgumentsKey, use.GetArguments()),
		semconv.GenAIOperationNameExecuteTool, semconv.GenAIToolName(name), semconv.GenAIToolCallID(plaintext.Shorten(use.GetId(), maxNameBytes)))})
}

func (t *turnTrace) closeTool(result *pb.ToolResult, at time.Time) {
	i, open := t.open[result.GetCallId()]
	if !open {
		return
	}
	delete(t.open, result.GetCallId())
	tool := &t.steps[i]
	tool.end = at
	tool.add(t.content.text(semconv.GenAIToolCallResultKey, result.GetOutput().GetText())...)
	if result.GetInterrupted() != nil {
		tool.failure = "interrupted"
	} else if result.GetOutput().GetIsError() {
		tool.failure = "tool_error"
	}
}

func (s *span) add(attributes ...attribute.KeyValue) {
	s.attributes = append(s.attributes, attributes...)
}

// outcomeOf names an ending as the transcript's schema does, such as "yielded".
func outcomeOf(ended *pb.TurnEnded) string {
	message := ended.ProtoReflect()
	if field := message.WhichOneof(message.Descriptor().Oneofs().ByName("outcome")); field != nil {
		return string(field.Name())
	}
	return "unknown"
}

func finishReason(response *pb.ModelResponse) string {
	switch response.GetStop() {
	case pb.ModelResponse_STOP_TOKEN_LIMIT:
		return "length"
	case pb.ModelResponse_STOP_REFUSED:
		return "content_filter"
	case pb.ModelResponse_STOP_UNPARSED_CALL:
		return "error"
	}
	for _, block := range response.GetBlocks() {
		if block.GetToolUse() != nil {
			return "tool_call"
		}
	}
	return "stop"
}
