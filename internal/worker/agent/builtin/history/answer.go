package history

import (
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Answer is an answer of the model, and what has happened since.
type Answer struct {
	// Index is its place in the transcript.
	Index int
	Stop  pb.ModelResponse_Stop
	// Text includes that of the cut answers which this one continues.
	Text string
	Uses []*pb.ToolUse
	// Fruitless counts the answers in a row, up to this one, that called no tool, and were
	// cut, empty or an unparsed call.
	Fruitless  int
	InThisTurn bool
	// Overtaken means that input has come which the model has not read.
	Overtaken bool
}

// next returns the answer that follows a.
func (a Answer) next(index int, response *pb.ModelResponse) Answer {
	next := Answer{Index: index, Stop: response.GetStop(), Text: Text(response), InThisTurn: true}
	if next.Stop == pb.ModelResponse_STOP_REFUSED {
		return next
	}
	for _, block := range response.GetBlocks() {
		if use := block.GetToolUse(); use != nil {
			next.Uses = append(next.Uses, use)
		}
	}
	if len(next.Uses) == 0 && (next.Stop != pb.ModelResponse_STOP_UNSPECIFIED || strings.TrimSpace(next.Text) == "") {
		next.Fruitless = 1
	}
	if a.Fruitless > 0 && a.InThisTurn && !a.Overtaken {
		if a.Stop != pb.ModelResponse_STOP_UNPARSED_CALL {
			next.Text = a.Text + next.Text
		}
		if next.Fruitless > 0 {
			next.Fruitless += a.Fruitless
		}
	}
	return next
}

// Text returns what a response says in words.
func Text(response *pb.ModelResponse) string {
	var texts []string
	for _, block := range response.GetBlocks() {
		if text := block.GetText(); strings.TrimSpace(text) != "" {
			texts = append(texts, text)
		}
	}
	return strings.Join(texts, "\n\n")
}
