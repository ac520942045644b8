package worker

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/clients"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/worker/pullrequest"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// forgeRepository is one of the run's repositories whose forge the worker can call.
type forgeRepository struct {
	remote.Repository
	address repourl.Repository
	known   *pb.GetForgeResponse
}

func (w *worker) forgeRepositories(ctx context.Context) (found []forgeRepository, err error) {
	for _, repository := range w.repositories {
		address, err := repourl.Parse(repository.URL)
		if err != nil || repository.SecretDir == "" {
			continue
		}
		known, err := w.Gateway.GetForge(ctx, repository.URL)
		if err != nil {
			return nil, err
		}
		found = append(found, forgeRepository{repository, address, known})
	}
	if len(found) == 0 {
		return nil, toolError("this takes a repository with an HTTP or HTTPS address and a secretName, and the run has none")
	}
	return found, nil
}

func (w *worker) desk(repository forgeRepository) (pullrequest.Desk, error) {
	secret := w.git.Secret(repository.Dir)
	client, err := clients.New(repository.known.GetType(), forge.Options{Repository: repository.address, Token: secret.Token, Transport: secret.Transport()})
	if err != nil {
		return pullrequest.Desk{}, toolError(fmt.Sprintf("nothing says what kind of forge %s is: a user must set the repository's field forge to GitHub, GitLab or Gitea", repository.address.Host()))
	}
	return pullrequest.Desk{Client: client, Repository: repository.address, Ref: repository.Ref, Known: repository.known}, nil
}

// chooseRepository returns the repository at path. Without one it takes the only one, or that of the run's issue.
func (w *worker) chooseRepository(ctx context.Context, path string) (forgeRepository, error) {
	all, err := w.forgeRepositories(ctx)
	if err != nil {
		return forgeRepository{}, err
	}
	path = strings.TrimSpace(path)
	var folders []string
	for _, r := range all {
		if path == "" && (len(all) == 1 || r.known.GetSubject() != nil) || path != "" && slices.Contains([]string{r.Path, r.Dir}, filepath.Clean(path)) {
			return r, nil
		}
		folders = append(folders, r.Path)
	}
	return forgeRepository{}, toolError("set path to the repository's folder, one of: " + strings.Join(folders, ", "))
}

// forAgent makes a forge's error one that the agent reads, unless the turn is being stopped.
func forAgent(ctx context.Context, err error) error {
	if err == nil || ctx.Err() != nil {
		return err
	}
	return toolError(err.Error())
}

// openPullRequest can be repeated, and is once a user has approved it.
func (t *turn) openPullRequest(ctx context.Context, use *pb.ToolUse, args tools.OpenPullRequestArgs) (string, error) {
	w := t.worker
	repository, err := w.chooseRepository(ctx, args.Path)
	if err != nil {
		return "", err
	}
	desk, err := w.desk(repository)
	if err != nil {
		return "", err
	}
	proposal, err := desk.Proposal(args)
	if err != nil {
		return "", forAgent(ctx, err)
	}
	t.SetActivity("opening a pull request")
	defer t.SetActivity("")
	if proposal.Branch, err = t.pushOwnBranch(ctx, repository.Dir, use); err != nil {
		return "", err
	}
	pull, did, err := desk.Open(ctx, proposal)
	if err != nil {
		return "", forAgent(ctx, fmt.Errorf("the branch %s is pushed, but the forge did not take the pull request: %w", proposal.Branch, err))
	}
	followed, err := w.Gateway.RecordPullRequest(ctx, repository.URL, &pb.PullRequest{Url: pull.URL, Number: pull.Number, State: string(pull.State)})
	if !followed {
		return fmt.Sprintf("%s %s\nNo trigger watches this repository, so no events will come: do not wait for checks or reviews.", did, pull.URL), err
	}
	return fmt.Sprintf("%s %s\nIts checks, reviews and merge will arrive as events.", did, pull.URL), err
}

func (t *turn) comment(ctx context.Context, use *pb.ToolUse, args tools.CommentArgs) (string, error) {
	all, err := t.worker.forgeRepositories(ctx)
	if err != nil {
		return "", err
	}
	i := slices.IndexFunc(all, func(r forgeRepository) bool { return r.known.GetSubject() != nil })
	if i < 0 {
		i = slices.IndexFunc(all, func(r forgeRepository) bool { return r.known.GetPullRequest() != nil })
	}
	if i < 0 {
		return "", toolError("this run has no issue and no pull request to comment on")
	}
	desk, err := t.worker.desk(all[i])
	if err != nil {
		return "", err
	}
	ref, err := desk.Comment(ctx, t.callID(use), args)
	return "Commented on " + ref.String() + ".", forAgent(ctx, err)
}

// openApproved opens the pull requests that a user has approved, and returns what the agent is told of each.
func (t *turn) openApproved(ctx context.Context, calls []*pb.ToolUse) (lines []string) {
	for _, use := range calls {
		args, err := tools.Decode[tools.OpenPullRequestArgs](use.GetArguments())
		var text string
		if err == nil {
			text, err = t.openPullRequest(ctx, use, args)
		}
		if err != nil {
			text = fmt.Sprintf("Opening the pull request failed. You may repeat that very call in this turn.\n%v", err)
		}
		lines = append(lines, text)
	}
	return lines
}

// callID is the same for a call that a restarted turn repeats, and differs for all others.
func (t *turn) callID(use *pb.ToolUse) string {
	if t.worker.restartsTurns() {
		return use.GetId()
	}
	// Some models give many calls the same id.
	return fmt.Sprintf("%d-%s", len(t.Transcript()), use.GetId())
}
