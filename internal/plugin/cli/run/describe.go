package run

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/handoff"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
)

// maxIgnoredShown keeps build output from burying the credentials, which are all named.
const maxIgnoredShown = 8

// describe tells the user what is sent, and what is not.
func describe(plan handoff.Plan, conversation bool) string {
	state := "idle"
	if plan.Handoff.GetActive() {
		state = "at work"
	}
	lines := []string{fmt.Sprintf("Handing off the %s, which is %s.", plan.Handoff.GetSource(), state)}
	if !conversation {
		lines[0] = "Sending the working copy."
	}
	if plan.Snapshot != nil {
		lines = append(lines, describeSnapshot(plan.Snapshot)...)
	}
	if plan.Prompt != "" {
		lines = append(lines, "Prompt: "+plan.Prompt)
	}
	return strings.Join(lines, "\n")
}

func describeSnapshot(files *snapshot.Snapshot) []string {
	lines := append(slices.Clip(files.Notes), fmt.Sprintf("Snapshot of %s: %s and %s, %s.", cmp.Or(files.GetBranch(), "a detached HEAD"),
		counted(files.UnpushedCommits, "unpushed commit"), counted(len(files.ChangedFiles), "changed file"), output.Bytes(files.PackBytes)))
	leftOut := func(why string, paths []string, most int) {
		if more := len(paths) - most; more > 0 {
			paths = append(paths[:most:most], fmt.Sprintf("and %d more", more))
		}
		if len(paths) > 0 {
			lines = append(lines, fmt.Sprintf("Left out, %s: %s", why, strings.Join(paths, ", ")))
		}
	}
	leftOut("as credentials (git add takes one along)", files.LeftOut.Credentials, len(files.LeftOut.Credentials))
	leftOut("as changes inside another repository", files.LeftOut.Repositories, len(files.LeftOut.Repositories))
	leftOut("as ignored by git", files.LeftOut.Ignored, maxIgnoredShown)
	return lines
}

func counted(count int, noun string) string {
	if count != 1 {
		noun += "s"
	}
	return fmt.Sprint(count, " ", noun)
}
