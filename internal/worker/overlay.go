package worker

import (
	"context"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// acpFolders, under the home folder, are where ACP agents keep their sessions, which are stored
// apart, and the settings that each new process is given afresh.
var acpFolders = []string{
	".claude", ".claude.json", ".claude.json.backup", ".codex", ".gemini", ".config/opencode", ".local/share/opencode", ".local/state/opencode",
}

// restoreOverlay puts back what the agent made in ignored paths and its home, and tells it what is gone.
func (w *worker) restoreOverlay(ctx context.Context) error {
	var skip []string
	if acp := w.config.GetAcp(); acp != nil {
		skip = slices.Concat(acpFolders, acp.GetSessionPaths())
	}
	restored, err := sandboxapi.RestoreOverlay.Call(ctx, w.sandboxes.Agent, skip)
	if err != nil {
		return workspaceError(err)
	}
	var text []string
	if w.journal.Summary().Turn > 0 && !restored.InPlace {
		text = append(text, "You are in a new pod. The processes that you started are gone, and so are /tmp and ~/.cache. The workspace and the rest of your home were restored.")
		if w.config.GetPreviousLoss() != "" {
			text = append(text, "Your latest changes to your home and to files that git ignores may be missing.")
		}
	}
	if len(restored.Missing) > 0 {
		text = append(text, "These were not kept: "+strings.Join(restored.Missing, ", ")+".")
	}
	if len(text) > 0 {
		w.record(noteForModel(strings.Join(text, " ")))
	}
	return nil
}

// saveOverlay has the next checkpoint hold what the agent made in ignored paths and its home.
// A failure costs only that, so the run goes on.
func (w *worker) saveOverlay(ctx context.Context) {
	if _, err := sandboxapi.SaveOverlay.Call(ctx, w.sandboxes.Agent, sandboxapi.None{}); err != nil && ctx.Err() == nil {
		w.record(noteForModel("Your changes to your home and to files that git ignores could not be stored for children and later pods: " + err.Error()))
	}
}

func noteForModel(text string) *pb.Entry {
	return &pb.Entry{Kind: &pb.Entry_Notice{Notice: &pb.Notice{Text: text, ForModel: true}}}
}
