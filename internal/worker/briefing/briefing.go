// Package briefing words what every model is told of its run, and of its inputs.
package briefing

import (
	_ "embed"
	"fmt"
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

//go:embed speakers.md
var speakers string

// Speakers returns the section that explains EventTag.
func Speakers() string { return Section("Who is speaking", strings.TrimSpace(speakers)) }

// Identity names the run and its parent.
func Identity(config *pb.WorkerConfig) string {
	about := fmt.Sprintf("Your name is %s.", config.GetRunName())
	if parent := config.GetParentName(); parent != "" {
		about += fmt.Sprintf(" Your parent is %s: it gets your summary and your questions, and merges your changes.", parent)
	}
	return about
}

// Section returns a part to append to a system prompt, or nothing for a blank text.
func Section(title, text string) string {
	if strings.TrimSpace(text) == "" {
		return ""
	}
	return "\n\n# " + title + "\n\n" + text
}
