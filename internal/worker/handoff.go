package worker

import (
	"fmt"
	"path/filepath"
	"strings"
)

// explainHandoff tells the agent where the files of a conversation that began on a
// user's machine are now. As an instruction it leaves the prompt as the user saw it.
func (w *worker) explainHandoff(dir string) {
	snapshot := w.journal.Summary().Handoff.GetSnapshot()
	if snapshot == nil {
		return
	}
	note := fmt.Sprintf("This conversation began on the user's machine and was handed off to you. The checkout that was at %s is now at %s, "+
		"with its commits and its staged, unstaged and untracked changes already applied: do not make them again. The session worked in what is now %s. "+
		"Ignored files and credentials stayed behind, and the tools of earlier calls may differ from yours.",
		snapshot.GetLocalDir(), dir, filepath.Join(dir, snapshot.GetWorkDir()))
	w.config.Instructions = strings.TrimSpace(w.config.GetInstructions() + "\n\n" + note)
}
