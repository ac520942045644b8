package acp

import (
	"cmp"
	_ "embed"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/briefing"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// A conversation that is given as context loses the middle of each long entry,
	// and then its own, so that it fits any model.
	maxContextEntryBytes = 8 << 10
	maxContextBytes      = 192 << 10
)

//go:embed instructions.md
var baseInstructions string

func (a *Agent) instructions() string {
	config := a.options.Config
	return strings.TrimSpace(baseInstructions) + briefing.Speakers() + a.toolbox.offer.Notes +
		briefing.Section("Instructions for this run", config.GetInstructions()) + briefing.Section("This run", briefing.Identity(config))
}

// opening returns the prompt that brings the session up to date with the transcript.
func (t *turn) opening() string {
	entries := t.worker.Transcript()
	unseen := entries[min(max(t.session.GetEntries(), 0), int64(len(entries))):]
	var prompt string
	if t.session.GetEntries() == 0 && !t.running.launch.Instructed {
		prompt = t.instructions() + "\n\n"
	}
	for i, entry := range slices.Backward(unseen) {
		if isAgentStep(entry) {
			prompt, unseen = prompt+renderContext(unseen[:i+1]), unseen[i+1:]
			break
		}
	}
	var inputs []*pb.Input
	for _, entry := range unseen {
		if input := entry.GetInput(); input != nil {
			inputs = append(inputs, input)
		} else if notice := entry.GetNotice(); notice.GetForModel() {
			prompt += note(notice.GetText())
		}
	}
	news := renderInputs(inputs)
	if t.granted != "" {
		news = note("The user has approved this call, which has not run yet. Make it again, exactly as it was:\n"+t.granted) + news
	}
	if prompt == "" && strings.HasPrefix(strings.TrimSpace(news), "/") {
		// Agents would take it for one of their commands, and may drop it.
		prompt = note("The user says:")
	}
	return strings.TrimSpace(prompt + cmp.Or(news, note("Go on with the task. A call that has no result may have done none, part or all of its work.")))
}

func isAgentStep(entry *pb.Entry) bool {
	return entry.GetModelResponse() != nil || entry.GetToolCall() != nil || entry.GetToolResult().GetOutput() != nil ||
		entry.GetAgentOutput() != nil || entry.GetCompaction() != nil
}

func renderInputs(inputs []*pb.Input) (rendered string) {
	for _, input := range inputs {
		if text := briefing.Input(input); text != "" {
			rendered += text + "\n\n"
		}
	}
	return rendered
}

func note(text string) string { return briefing.Event("note", text) + "\n\n" }

func renderContext(entries []*pb.Entry) string {
	var lines []string
	for _, entry := range entries {
		needsRoom := entry.GetInput() != nil || entry.GetCompaction() != nil
		if isAgentStep(entry) || needsRoom || entry.GetToolResult() != nil || entry.GetTurnEnded() != nil || entry.GetPlan() != nil {
			limit := maxContextEntryBytes
			if needsRoom {
				limit = maxContextBytes / 4
			}
			// Indented, so that no text passes for an entry of its own.
			lines = append(lines, strings.ReplaceAll(plaintext.Shorten(transcript.Render(entry), limit), "\n", "\n  "))
		}
	}
	return briefing.Event("summary", "This happened in your run, and may be missing from your session. You are the agent in it.\n\n"+
		plaintext.Shorten(strings.Join(lines, "\n"), maxContextBytes)) + "\n\n"
}
