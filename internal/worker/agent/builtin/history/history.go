// Package history works out from a transcript what its model is to read, and how
// far the model's latest answer has been carried out. It does no I/O.
package history

import (
	"cmp"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/worker/briefing"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// History follows one growing transcript. It reads each entry once, and keeps the
// messages that are complete, so that a request costs what is new in it.
type History struct {
	// read is how many entries have been taken in.
	read int
	// compaction is the latest one, and compactedAt its index.
	compaction  *pb.Compaction
	compactedAt int
	// reasoningFrom is the first index whose reasoning the provider has not refused.
	reasoningFrom int

	// sealed alternates, from a user's message to an answer.
	sealed []*model.Message
	// answerIndexes holds the transcript index of each answer in sealed.
	answerIndexes []int
	draft         draft
	latest        Answer
	tokens        int
}

// Update takes in the entries that were added since the last call.
func (h *History) Update(entries []*pb.Entry) {
	for i := len(entries) - 1; i >= h.read; i-- {
		if entries[i].GetCompaction() != nil {
			h.restartAt(entries, i)
			break
		}
	}
	for ; h.read < len(entries); h.read++ {
		h.add(entries[h.read])
	}
}

// DropReasoning leaves out all reasoning so far, and reports whether there was any.
func (h *History) DropReasoning(entries []*pb.Entry) bool {
	had := slices.ContainsFunc(h.sealed, func(message *model.Message) bool {
		return slices.ContainsFunc(message.Answer.GetBlocks(), model.IsOpaque)
	})
	*h = History{reasoningFrom: len(entries)}
	h.Update(entries)
	return had
}

// Messages returns the conversation as the model is to read it next. The result
// is good until the next call of any method.
func (h *History) Messages() []*model.Message { return append(h.sealed, h.draft.message()) }

// Latest returns the model's latest answer.
func (h *History) Latest() Answer { return h.latest }

// Unanswered returns the latest answer's tool uses that have no result.
func (h *History) Unanswered() []*pb.ToolUse {
	return slices.DeleteFunc(slices.Clone(h.latest.Uses), func(use *pb.ToolUse) bool {
		_, answered := h.draft.results[use.GetId()]
		return answered
	})
}

func (h *History) add(entry *pb.Entry) {
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_TurnStarted:
		h.latest.InThisTurn = false
		h.draft.newInputs, h.draft.newFrom = nil, 0
	case *pb.Entry_Notice:
		if kind.Notice.GetForModel() {
			h.addText(briefing.Event("note", kind.Notice.GetText()))
		}
	case *pb.Entry_Input:
		h.addInput(kind.Input)
	case *pb.Entry_ModelResponse:
		h.addAnswer(kind.ModelResponse)
	case *pb.Entry_ToolCall:
		// Another kind of agent records its calls without an answer around them.
		if use := kind.ToolCall.GetUse(); use.GetId() != "" && !h.draft.answers(use.GetId()) {
			h.addAnswer(&pb.ModelResponse{Blocks: []*pb.ModelResponse_Block{model.UseBlock(use)}})
		}
	case *pb.Entry_ToolResult:
		if result := renderResult(kind.ToolResult); h.draft.answers(result.UseID) {
			h.draft.addResult(result)
			h.tokens += tokensIn(len(result.Text)) + tokensPerImage*len(result.Images)
		}
	}
}

func (h *History) addInput(input *pb.Input) {
	if input.GetKind() != pb.Input_KIND_APPROVAL {
		h.latest.Overtaken = true
	}
	if text := briefing.Input(input); text != "" {
		h.addText(text)
		h.draft.inputsFrom, h.draft.newFrom = cmp.Or(h.draft.inputsFrom, h.read), cmp.Or(h.draft.newFrom, h.read)
		h.draft.newInputs = append(h.draft.newInputs, text)
	}
}

func (h *History) addText(text string) {
	h.draft.addText(text)
	h.tokens += tokensIn(len(text))
}

func (h *History) addAnswer(response *pb.ModelResponse) {
	h.latest = h.latest.next(h.read, response)
	stale := h.read < h.reasoningFrom || h.read < h.compactedAt && model.ReasoningIsBound(response)
	if message := model.Replay(response, !stale); message != nil {
		h.sealed = append(h.sealed, h.draft.message(), message)
		h.answerIndexes = append(h.answerIndexes, h.read)
		h.draft = draft{uses: h.latest.Uses}
		h.tokens += tokensIn(sizeOf(message))
	}
	// What was counted before a compaction includes what is gone.
	if usage := response.GetUsage(); usage.GetInputTokens()+usage.GetCacheReadTokens() > 0 && h.read > h.compactedAt {
		h.tokens = int(usage.GetInputTokens() + usage.GetCacheReadTokens() + usage.GetOutputTokens())
	}
	switch response.GetStop() {
	case pb.ModelResponse_STOP_TOKEN_LIMIT:
		h.addText(cutNote)
	case pb.ModelResponse_STOP_UNPARSED_CALL:
		h.addText(unparsedNote)
	case pb.ModelResponse_STOP_UNSPECIFIED:
		if len(h.latest.Uses) == 0 && strings.TrimSpace(Text(response)) == "" {
			h.addText(emptyNote)
		}
	case pb.ModelResponse_STOP_REFUSED:
	}
}
