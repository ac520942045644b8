// Package workspace fills a run's workspace, stores checkpoints of it, and
// merges other runs' checkpoints into it.
package workspace

import (
	"cmp"
	"context"
	"errors"
	"io"
	"path/filepath"
	"sync"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/workspace/checkpoint"
	"agentrun.dev/agentrun/internal/workspace/gitssh"
	"agentrun.dev/agentrun/internal/workspace/overlay"
	"agentrun.dev/agentrun/internal/workspace/remote"
	"agentrun.dev/agentrun/internal/workspace/scan"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// HelperCommand is the subcommand of this program by which git has the worker make
// its SSH connections. It must call RunHelper.
const HelperCommand = "git-helper"

// RunHelper carries out HelperCommand, given the arguments that follow it.
func RunHelper(args []string, stdin io.Reader, stdout, stderr io.Writer) error {
	if len(args) == 0 {
		return errors.New("this command is for git to run")
	}
	return gitssh.Relay(args[0], args[1:], gitssh.Streams{In: stdin, Out: stdout, Err: stderr})
}

// Blobs stores immutable bytes under their SHA-256, for all runs of one tree.
type Blobs = checkpoint.Blobs

// Options configures a Workspace.
type Options struct {
	// Dir is the workspace, as an absolute path.
	Dir string
	// StateDir is a private folder outside Dir, which need not exist yet.
	StateDir string
	Config   *pb.WorkspaceConfig
	Blobs    Blobs
	// Masker, if not nil, knows the credentials that checkpoints must not hold.
	Masker *secret.Masker
	// Warn, if set, is told once of each thing that checkpoints cannot keep as it is.
	Warn func(text string)
	// Handoff, if not nil, may bring a snapshot that Prepare applies after cloning.
	Handoff *pb.Handoff
	// InPlace says that Dir is a user's own folder, which is neither filled nor checkpointed.
	InPlace bool
	// Warm says that CatchUp will follow Prepare.
	Warm bool
}

// Workspace is one execution's files. It is safe for concurrent use.
type Workspace struct {
	opts         Options
	repositories remote.Repositories
	// snapshotPath is where the snapshot of a handoff goes, if there is one.
	snapshotPath string
	// invalid says what is wrong with the repositories, for Prepare to report.
	invalid  error
	warnings warnings
	env      []string

	mu        sync.Mutex
	keeper    *checkpoint.Keeper
	beginning beginning
	// overlay is nil until set-up has ended.
	overlay *overlay.Keeper
}

// New returns a Workspace, and touches nothing yet.
func New(opts Options) *Workspace {
	opts.Masker = cmp.Or(opts.Masker, secret.NewMasker())
	w := &Workspace{opts: opts}
	var configs []*pb.Repository
	configs, w.snapshotPath = placeSnapshot(opts.Dir, opts.Config.GetRepositories(), opts.Handoff.GetSnapshot())
	w.repositories, w.invalid = remote.Resolve(opts.Dir, configs)
	w.keeper = checkpoint.NewKeeper(checkpoint.Options{
		Scanner:      scan.Scanner{Dir: opts.Dir, Repositories: w.repositories.Paths(), Warn: w.warnings.add},
		GitDir:       filepath.Join(opts.StateDir, "checkpoints.git"),
		Blobs:        opts.Blobs,
		MaxBytes:     opts.Config.GetMaxBytes(),
		KeepWhatFits: true,
		Masker:       opts.Masker,
	})
	return w
}

// Checkpoint stores the files, and returns an id that Prepare and Merge take.
// It is the same id while nothing changes, and empty while there never was a file.
// With ReasonTooLarge it has stored what fits, and still returns the id.
func (w *Workspace) Checkpoint(ctx context.Context) (string, error) {
	return w.checkpoint(ctx, (*checkpoint.Keeper).Save)
}

// CheckpointClone is Checkpoint for repositories that have just been cloned, and stores less.
func (w *Workspace) CheckpointClone(ctx context.Context) (string, error) {
	return w.checkpoint(ctx, (*checkpoint.Keeper).SaveClone)
}

func (w *Workspace) checkpoint(ctx context.Context, save func(*checkpoint.Keeper, context.Context) (string, error)) (string, error) {
	if w.opts.InPlace {
		return "", nil
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	id, err := save(w.keeper, ctx)
	if text := w.warnings.take(); text != "" && w.opts.Warn != nil {
		w.opts.Warn(text)
	}
	return id, classify(err)
}

// Env returns the variables that the agent's processes need for git. Call it
// after Prepare, and append it to their environment.
func (w *Workspace) Env() []string { return w.env }
