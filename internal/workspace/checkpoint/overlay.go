package checkpoint

import (
	"cmp"
	"context"
	"os"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitdir"
	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Overlay returns the overlay that belongs to the files, or nil.
func (k *Keeper) Overlay() *pb.Overlay { return cmp.Or(k.overlay, k.stored.manifest.GetOverlay()) }

// SetOverlay has the next checkpoint, and those after it, hold this overlay.
func (k *Keeper) SetOverlay(overlay *pb.Overlay) { k.overlay = overlay }

// Look scans the files as they are now, and reads none.
func (k *Keeper) Look(ctx context.Context) (*scan.Snapshot, error) {
	return k.opts.Scanner.Scan(ctx, cmp.Or(k.draft.snapshot, k.untouched.since))
}

// WithoutCredentials returns what to store in place of a file under some folder, if not the file itself.
func (k *Keeper) WithoutCredentials(ctx context.Context, dir, name string, file *os.File) (content string, changed bool, err error) {
	reader := &fileReader{Scanner: scan.Scanner{Dir: dir, Warn: k.opts.Scanner.Warn}, credentials: k.opts.Masker.Credentials()}
	var change scan.Change
	change.Path = name
	if _, inGitDir, ok := strings.Cut("/"+name, "/.git/"); ok && gitdir.MayHoldCredentials(inGitDir) {
		change.GitPath = inGitDir
	}
	return reader.withoutCredentials(ctx, change, file)
}
