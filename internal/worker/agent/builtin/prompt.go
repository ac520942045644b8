package builtin

import (
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/agent/builtin/local"
	"agentrun.dev/agentrun/internal/worker/briefing"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	guideName     = "AGENTS.md"
	maxGuideBytes = 32 << 10
)

//go:embed system.md
var basePrompt string

// systemPrompt holds nothing that differs between executions, such as a time or a
// pod's name, so that the prompt cache outlives them.
func systemPrompt(config *pb.WorkerConfig, repositories remote.Repositories, machine local.Machine) string {
	prompt := strings.TrimSpace(basePrompt) + briefing.Speakers()
	folders := []string{machine.Dir}
	about := fmt.Sprintf("Your workspace is %s.", machine.Dir)
	for _, repository := range repositories {
		about += fmt.Sprintf(" %s is a git repository.", repository.Dir)
		if !slices.Contains(folders, repository.Dir) {
			folders = append(folders, repository.Dir)
		}
	}
	for _, folder := range folders {
		path := filepath.Join(folder, guideName)
		prompt += briefing.Section(path, readGuide(machine, path))
	}
	prompt += briefing.Section("Instructions for this run", config.GetInstructions())

	return prompt + briefing.Section("This run", about+" "+briefing.Identity(config))
}

// readGuide returns nothing for a file that is missing or cannot be read.
func readGuide(machine local.Machine, path string) string {
	content, whole, err := machine.ReadStart(path, maxGuideBytes)
	if err != nil {
		return ""
	}
	// The writer is not closed after a cut, so it holds back a secret's first half.
	var guide strings.Builder
	masked := machine.Masker.Writer(&guide)
	_, _ = masked.Write([]byte(strings.TrimPrefix(content, "\uFEFF")))
	if whole {
		_ = masked.Close()
	} else {
		guide.WriteString("\n[The file goes on; read the rest with read_file]")
	}
	return plaintext.Valid(guide.String())
}
