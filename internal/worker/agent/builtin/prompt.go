package builtin

import (
	"context"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/briefing"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

const (
	guideName     = "AGENTS.md"
	maxGuideBytes = 32 << 10
)

//go:embed system.md
var basePrompt string

// systemPrompt holds nothing that differs between executions, such as a time or a
// pod's name, so that the prompt cache outlives them.
func systemPrompt(ctx context.Context, options Options, repositories remote.Repositories) string {
	config := options.Config
	prompt := strings.TrimSpace(basePrompt) + briefing.Speakers()
	folders := []string{options.Dir}
	about := fmt.Sprintf("Your workspace is %s.", options.Dir)
	for _, repository := range repositories {
		about += fmt.Sprintf(" %s is a git repository.", repository.Dir)
		if !slices.Contains(folders, repository.Dir) {
			folders = append(folders, repository.Dir)
		}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, guideName)
		prompt += briefing.Section(path, readGuide(ctx, options, path))
	}
	prompt += briefing.Section("Instructions for this run", config.GetInstructions())

	return prompt + briefing.Section("This run", about+" "+briefing.Identity(config))
}

// readGuide returns nothing for a file that is missing or cannot be read.
func readGuide(ctx context.Context, options Options, path string) string {
	guide, err := sandboxapi.ReadText.Call(ctx, options.Sandbox, sandboxapi.ReadTextRequest{Path: path, Limit: maxGuideBytes})
	if err != nil {
		return ""
	}
	// Masks can lengthen a text, but only a sandbox that the agent has replaced doubles it.
	text := plaintext.Shorten(options.Masker.Mask(guide.Text), 2*maxGuideBytes)
	if !guide.Whole {
		text += "\n[The file goes on; read the rest with read_file]"
	}
	return text
}
