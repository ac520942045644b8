package workspace

import (
	"cmp"
	"context"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/remote"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Repositories returns those that a workspace in dir has, with the one that a handoff may bring.
func Repositories(dir string, config *pb.WorkspaceConfig, handoff *pb.Handoff) (remote.Repositories, error) {
	configs, _ := placeSnapshot(dir, config.GetRepositories(), handoff.GetSnapshot())
	return remote.Resolve(dir, configs)
}

// placeSnapshot returns the repositories to clone, and the path of the snapshot's.
// That is the run's own repository of the same address or name, if it has one,
// since its Secret and its set-up commands are meant for it.
func placeSnapshot(dir string, configs []*pb.Repository, handed *pb.Snapshot) ([]*pb.Repository, string) {
	if handed == nil {
		return configs, ""
	}
	// What is wrong with either shows when all are resolved together.
	known, _ := remote.Resolve(dir, configs)
	own, _ := remote.Resolve(dir, []*pb.Repository{{Url: handed.GetCloneUrl(), Path: "."}})
	name := path.Base(path.Clean("/" + strings.ReplaceAll(handed.GetLocalDir(), `\`, "/")))

	isSame := func(r remote.Repository) bool { return r.Path == name }
	if len(own) > 0 {
		isSame = func(r remote.Repository) bool {
			return r.Address.Host == own[0].Address.Host && strings.EqualFold(r.Address.Path, own[0].Address.Path)
		}
	}
	if i := slices.IndexFunc(known, isSame); i >= 0 {
		return configs, known[i].Path
	}
	// At the top, the conversation's relative paths still hold.
	place := "."
	if len(configs) > 0 {
		place = cmp.Or(strings.Trim(name, "./"), "checkout")
		if slices.Contains(known.Paths(), place) {
			place += "-handoff"
		}
	}
	if handed.GetCloneUrl() == "" {
		return configs, place
	}
	url := handed.GetCloneUrl()
	if len(own) > 0 && own[0].Address.Scheme == "ssh" && !reachesBySSH(known, own[0].Address.Host) {
		// The user's key stays on their machine.
		url = "https://" + own[0].Address.Host + "/" + own[0].Address.Path + ".git"
	}
	return append(slices.Clip(configs), &pb.Repository{Url: url, Path: place}), place
}

func reachesBySSH(repositories remote.Repositories, host string) bool {
	return slices.ContainsFunc(repositories, func(r remote.Repository) bool { return r.Address.Scheme == "ssh" && r.Address.Host == host })
}

// SnapshotDir returns where the checkout of a handoff is, or nothing if there is none.
func (w *Workspace) SnapshotDir() string {
	if w.snapshotPath == "" {
		return ""
	}
	return filepath.Join(w.opts.Dir, w.snapshotPath)
}

// markStart notes the files that the run was given, once they are all in place.
func (w *Workspace) markStart(ctx context.Context, onStep func(Step)) error {
	for _, repository := range w.repositories {
		// This fails for a repository without a commit, which starts from nothing.
		_ = gitcmd.Git{Dir: repository.Dir, Env: w.env}.Run(ctx, nil, nil, "update-ref", snapshot.StartRef, "HEAD")
	}
	if w.snapshotPath != "" {
		if err := runStep(onStep, "Apply the handoff's snapshot in "+w.SnapshotDir(), func() (string, error) { return w.applySnapshot(ctx) }); err != nil {
			return err
		}
	}
	if w.opts.Handoff.GetWorkspaceChanges() {
		return nil
	}
	return w.keeper.MarkUntouched(ctx)
}

func (w *Workspace) applySnapshot(ctx context.Context) (output string, err error) {
	handed := w.opts.Handoff.GetSnapshot()
	pack, err := w.opts.Blobs.Get(ctx, handed.GetPackBlob())
	if err != nil {
		return "", err
	}
	defer pack.Close()
	git := gitcmd.Git{Dir: w.SnapshotDir(), Env: w.env}
	if err := snapshot.Apply(ctx, git, handed, pack); err != nil {
		return "", err
	}
	repository := remote.Repository{Dir: git.Dir}
	if i := slices.Index(w.repositories.Paths(), w.snapshotPath); i >= 0 {
		repository = w.repositories[i]
	}
	if err := repository.UpdateSubmodules(ctx, w.env); err != nil {
		output = "The submodules are not at the user's commits: " + err.Error()
	}
	return output, ctx.Err()
}
