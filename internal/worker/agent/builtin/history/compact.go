package history

import (
	"cmp"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/briefing"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// bytesPerToken is low for prose, so that estimates err on the safe side.
	bytesPerToken = 3
	// tokensPerImage is about the most that providers count for one.
	tokensPerImage = 2000
	// mostBytesPerToken is above that of any usual text.
	mostBytesPerToken = 8
	// leastTruncatedBytes is what the smallest context windows hold.
	leastTruncatedBytes = 8 << 10
	// maxKeptPromptBytes bounds the prompt that stays word for word beside a summary.
	maxKeptPromptBytes = 8 << 10
	// minPartBytes is the least that is left of a text to be summarised.
	minPartBytes = 256

	summaryIntro = "The conversation grew too long, so this summary replaces its earlier part.\n\n"
)

// Exceeds reports whether the next request is likely to hold more than tokens.
// Straight after a compaction it does not, since another would gain nothing.
func (h *History) Exceeds(tokens int) bool {
	return h.tokens > tokens && len(h.sealed) > 0 && h.latest.Index > h.compactedAt
}

// WasTruncated reports whether the server counted far fewer tokens than Messages can
// have had. Some drop the start of a long request, and answer as if they had read it.
func (h *History) WasTruncated(usage *pb.Usage) bool {
	counted := int(usage.GetInputTokens() + usage.GetCacheReadTokens())
	return counted > 0 && sizeOf(h.Messages()...) > max(counted*mostBytesPerToken, leastTruncatedBytes)
}

// Cut is the part of a conversation that a summary is to replace.
type Cut struct {
	// KeepFrom is the transcript index of the first entry that stays.
	KeepFrom int
	// Tokens estimates the size of the part.
	Tokens int
	// EarlierSummary is the one that the part begins with, if any.
	EarlierSummary string
	// WithoutPrompt gives up the run's prompt too.
	WithoutPrompt bool
	messages      []*model.Message
}

// Compaction returns the entry that puts a summary in the part's place.
func (c Cut) Compaction(summary string, usage *pb.Usage) *pb.Entry {
	compaction := &pb.Compaction{Summary: summary, KeepFrom: int64(c.KeepFrom), WithoutPrompt: c.WithoutPrompt, Usage: usage}
	return &pb.Entry{Kind: &pb.Entry_Compaction{Compaction: compaction}}
}

func (h *History) cutOf(keepFrom int, messages []*model.Message) Cut {
	return Cut{
		KeepFrom: keepFrom, Tokens: tokensIn(sizeOf(messages...)), messages: messages,
		EarlierSummary: h.compaction.GetSummary(), WithoutPrompt: h.compaction.GetWithoutPrompt(),
	}
}

// HasAnswers reports whether the model is to read any answer of its own.
func (h *History) HasAnswers() bool { return len(h.sealed) > 0 }

// NewInputs returns the inputs of this turn that the model has not read.
func (h *History) NewInputs() string { return strings.Join(h.draft.newInputs, "\n\n") }

// HasPast reports whether there is more than the new inputs.
func (h *History) HasPast() bool {
	return h.HasAnswers() || len(h.draft.texts) > len(h.draft.newInputs)
}

// CutPast keeps only the new inputs.
func (h *History) CutPast() Cut {
	last := h.draft.message()
	older := slices.DeleteFunc(slices.Clone(last.Texts), func(text string) bool { return slices.Contains(h.draft.newInputs, text) })
	return h.cutOf(cmp.Or(h.draft.newFrom, h.read), append(slices.Clone(h.sealed), &model.Message{Results: last.Results, Texts: older}))
}

// CanCut reports whether there is more than a single text, which is better refused
// than summarised.
func (h *History) CanCut() bool { return len(h.sealed) > 0 || len(h.draft.texts) > 1 }

// Cut keeps the latest exchanges that fit in keepTokens and in a quarter of the
// conversation. Failing that it keeps the inputs that the model has not read, and
// in the end nothing.
func (h *History) Cut(keepTokens int) Cut {
	messages := slices.Clone(h.Messages())
	last := messages[len(messages)-1]
	room := min(keepTokens*bytesPerToken, sizeOf(messages...)/4)
	keep := len(h.answerIndexes)
	for ; keep > 0; keep-- {
		if room -= sizeOf(messages[2*keep-1], messages[2*keep]); room < 0 {
			break
		}
	}

	switch {
	case keep < len(h.answerIndexes):
		return h.cutOf(h.answerIndexes[keep], messages[:2*keep+1])
	case len(h.sealed) > 0 && h.draft.inputsFrom > 0:
		messages[len(messages)-1] = &model.Message{Results: last.Results}
		return h.cutOf(h.draft.inputsFrom, messages)
	}
	return h.cutOf(h.read, messages)
}

// Text returns the part as plain text of at most about the given size. The longest
// texts lose their middles first, since those are mostly tools' output.
func (c Cut) Text(tokens int) string {
	var parts []string
	for _, message := range c.messages {
		parts = append(parts, describe(message)...)
	}
	limit := max(tokens*bytesPerToken, minPartBytes)
	for partLimit := limit; ; partLimit /= 2 {
		shortened := make([]string, len(parts))
		for i, part := range parts {
			shortened[i] = plaintext.Shorten(part, partLimit)
		}
		if text := strings.Join(shortened, "\n\n"); len(text) <= limit || partLimit < 2*minPartBytes {
			return plaintext.Shorten(text, limit)
		}
	}
}

// describe indents every text, so that none can forge the heading of another.
func describe(message *model.Message) []string {
	var parts []string
	add := func(heading, text string) {
		parts = append(parts, heading+":\n  "+strings.ReplaceAll(text, "\n", "\n  "))
	}
	for _, block := range message.Answer.GetBlocks() {
		if use := block.GetToolUse(); use != nil {
			add("The agent called "+model.Name(use.GetName()), use.GetArguments())
		} else if block.GetText() != "" {
			add("The agent said", block.GetText())
		}
	}
	for _, result := range message.Results {
		if result.IsError {
			add("A tool failed", result.Text)
		} else {
			add("A tool returned", result.Text)
		}
	}
	for _, text := range message.Texts {
		if strings.HasPrefix(text, "<"+briefing.EventTag) {
			add("An event arrived", text)
		} else {
			add("The user said", text)
		}
	}
	return parts
}

// restartAt begins anew with the summary at the given index.
func (h *History) restartAt(entries []*pb.Entry, index int) {
	compaction := entries[index].GetCompaction()
	keepFrom := int(min(max(compaction.GetKeepFrom(), 0), int64(index)))
	*h = History{read: keepFrom, compaction: compaction, compactedAt: index, reasoningFrom: h.reasoningFrom}
	for _, entry := range entries[:keepFrom] {
		if input := entry.GetInput(); input.GetKind() == pb.Input_KIND_PROMPT && len(input.GetText()) <= maxKeptPromptBytes && !compaction.GetWithoutPrompt() {
			h.addText(briefing.Input(input))
		}
	}
	h.addText(briefing.Event("summary", summaryIntro+compaction.GetSummary()))
}

func tokensIn(bytes int) int { return (bytes + bytesPerToken - 1) / bytesPerToken }

func sizeOf(messages ...*model.Message) int {
	size := 0
	for _, message := range messages {
		for _, block := range message.Answer.GetBlocks() {
			size += len(block.GetText()) + len(block.GetToolUse().GetName()) + len(block.GetToolUse().GetArguments())
		}
		for _, result := range message.Results {
			size += len(result.Text)
		}
		for _, text := range message.Texts {
			size += len(text)
		}
	}
	return size
}
