// Package approval says which tool calls need a user's approval, and how they are
// put to the user and the answer to the model.
package approval

import (
	"fmt"
	"path"
	"slices"
	"strings"
	"unicode"
	"unicode/utf16"

	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// MaxBytes is what a run's status shows of a blocked action.
const MaxBytes = 16 << 10

// Patterns match the names of the tools that need approval.
type Patterns []string

// Parse checks the patterns of approvals.require.
func Parse(patterns []string) (Patterns, error) {
	for _, pattern := range patterns {
		if _, err := path.Match(pattern, ""); err != nil {
			return nil, fmt.Errorf("approvals.require: %q: %w", pattern, err)
		}
	}
	return patterns, nil
}

// Match reports whether the named tool needs approval.
func (p Patterns) Match(name string) bool {
	return slices.ContainsFunc(p, func(pattern string) bool {
		matched, _ := path.Match(pattern, name)
		return matched
	})
}

// GuardTools reports whether anything but a push can need approval.
func (p Patterns) GuardTools() bool {
	return slices.ContainsFunc(p, func(pattern string) bool { return pattern != tools.Push })
}

// GuardPush reports whether pushes need approval. Where the shell does they do,
// since a script that the agent has written could push without a call of the shell.
func (p Patterns) GuardPush() bool { return p.Match(tools.Push) || p.Match(tools.Shell) }

// IsForPush reports whether a request is the worker's own, and not the agent's.
func IsForPush(request *pb.TurnEnded_ApprovalRequest) bool {
	return len(request.GetPushes())+len(request.GetPullRequests()) > 0
}

type tooLongError struct{}

func (tooLongError) Error() string {
	return fmt.Sprintf("Not run: this tool needs a user's approval, and a call over %d KiB cannot be "+
		"shown to them whole. Split it into smaller calls.", MaxBytes>>10)
}

// Describe returns what a user is shown of a call: its name, a space and its
// arguments. If they could not see all of it, the error tells the model so.
func Describe(use *pb.ToolUse) (string, error) {
	text := use.GetName() + " " + spellOut(use.GetArguments())
	if len(text) > MaxBytes {
		return "", tooLongError{}
	}
	return text, nil
}

// Request returns the ending of a turn that waits for approval.
func Request(id, text string) *pb.TurnEnded {
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_ApprovalRequest_{ApprovalRequest: &pb.TurnEnded_ApprovalRequest{Id: id, Text: text}}}
}

// Decision returns the input that approves or denies a request, or nil.
func Decision(inputs []*pb.Input, id string) *pb.Input {
	for _, input := range inputs {
		if input.GetKind() == pb.Input_KIND_APPROVAL && input.GetApproval().GetId() == id {
			return input
		}
	}
	return nil
}

// Denial is what the model reads as the result of a denied call.
func Denial(reason string) string {
	text := "Not run: the user denied this call."
	if strings.TrimSpace(reason) != "" {
		text += " Their reason: " + reason
	}
	return text
}

// spellOut returns the same JSON on one line, with no character that a reader
// could overlook or that could rearrange the others.
func spellOut(arguments string) string {
	var out strings.Builder
	for _, r := range strings.TrimSpace(arguments) {
		switch {
		case r == '\n' || r == '\r' || r == '\t':
			// Valid JSON has these only between its tokens.
			out.WriteByte(' ')
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			for _, unit := range utf16.AppendRune(nil, r) {
				fmt.Fprintf(&out, `\u%04x`, unit)
			}
		}
	}
	return out.String()
}
