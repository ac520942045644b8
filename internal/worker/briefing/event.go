package briefing

import (
	"fmt"
	"html"
	"regexp"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// EventTag encloses every text that is not the user's own.
const EventTag = "agentrun-event"

// Event returns a text of the system's own, such as a note or a summary.
func Event(kind, text string) string { return event(attribute("kind", kind), text) }

// Input returns what a model reads of an input, which is nothing if a tool's result speaks for it.
func Input(input *pb.Input) string {
	text := transcript.TextWithFiles(input)
	blank := strings.TrimSpace(text) == ""
	switch input.GetKind() {
	case pb.Input_KIND_PROMPT:
		if !blank {
			return text
		}
	case pb.Input_KIND_USER:
		if !blank && input.GetFrom() == "" {
			return text
		}
	case pb.Input_KIND_APPROVAL:
		if outcome := input.GetApproval().GetOutcome(); outcome != "" {
			if !blank {
				outcome += "\nThe user's words: " + text
			}
			text = outcome
		} else if blank || !input.GetApproval().GetApproved() {
			return ""
		}
	case pb.Input_KIND_TIMEOUT:
		if blank {
			text = "The wait timed out."
		}
	case pb.Input_KIND_MESSAGE, pb.Input_KIND_LIFECYCLE:
	}
	return event(attribute("kind", transcript.InputKind(input.GetKind()))+attribute("from", input.GetFrom())+attribute("phase", input.GetPhase()), text)
}

var eventTagInText = regexp.MustCompile(`(?i)<([\s/]*` + EventTag + `)`)

// event encloses text, which can then neither leave the tag nor forge another.
func event(attributes, text string) string {
	if strings.Contains(text, "<") {
		text = eventTagInText.ReplaceAllString(text, "&lt;$1")
	}
	return fmt.Sprintf("<%s%s>\n%s\n</%s>", EventTag, attributes, text, EventTag)
}

func attribute(name, value string) string {
	if value == "" {
		return ""
	}
	return fmt.Sprintf(` %s="%s"`, name, html.EscapeString(value))
}
