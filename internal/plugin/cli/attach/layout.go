package attach

import (
	"fmt"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	foldedLines = 5
	margin      = "  "
)

// manner is how a kind of entry stands out. The mark does so without colour.
type manner struct {
	mark   string
	colour display.Colour
	folds  bool
	// spaced entries have an empty line above them.
	spaced bool
}

func mannerOf(entry *pb.Entry) (m manner, shown bool) {
	ending := entry.GetTurnEnded()
	switch {
	case entry.GetCheckpoint() != nil, entry.GetTurnStarted() != nil, entry.GetToolResult().GetCancel() != nil:
		return manner{}, false
	case entry.GetInput() != nil:
		return manner{mark: "› ", colour: display.Blue, spaced: true}, true
	case entry.GetModelResponse() != nil, entry.GetAgentOutput() != nil:
		return manner{mark: margin}, true
	case entry.GetToolCall() != nil:
		return manner{mark: "→ ", colour: display.Magenta, folds: true}, true
	case entry.GetToolResult().GetOutput().GetIsError():
		return manner{mark: "← ", colour: display.Red, folds: true}, true
	case entry.GetToolResult() != nil:
		return manner{mark: "← ", colour: display.Grey, folds: true}, true
	case ending.GetQuestion() != nil, ending.GetApprovalRequest() != nil:
		return manner{mark: "? ", colour: display.Yellow}, true
	case ending.GetFailure() != nil, entry.GetSetupStep().GetFailed(), ending.GetFinished() != nil && !ending.GetFinished().GetSuccess():
		return manner{mark: "! ", colour: display.Red}, true
	case ending.GetFinished() != nil:
		return manner{mark: "· ", colour: display.Green}, true
	}
	return manner{mark: "· ", colour: display.Grey, folds: true}, true
}

// layOut returns an entry's lines, none wider than the terminal. Every line but
// the first is indented, so that an agent's text cannot pass for another entry.
func layOut(entry *pb.Entry, terminal output.Terminal, unfolded bool) []string {
	manner, shown := mannerOf(entry)
	text := transcript.Render(entry)
	if !shown || text == "" {
		return nil
	}
	width := max(1, terminal.Width-len(margin))
	lines := strings.Split(ansi.Wrap(strings.ReplaceAll(text, "\t", "    "), width, ""), "\n")
	if more := len(lines) - foldedLines + 1; manner.folds && !unfolded && more > 1 {
		lines = append(lines[:foldedLines-1:foldedLines-1], fmt.Sprintf("… %d more lines (ctrl+o)", more))
	}
	lead := manner.mark
	for i, line := range lines {
		if lines[i], lead = lead+ansi.Truncate(line, width, ""), margin; manner.colour != "" {
			lines[i] = terminal.Paint(manner.colour, lines[i])
		}
	}
	if manner.spaced {
		return append([]string{""}, lines...)
	}
	return lines
}
