package worker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/worker/agent/approval"
	"agentrun.dev/agentrun/internal/worker/gitproxy"
	"agentrun.dev/agentrun/internal/workspace/remote"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	pushTimeout     = time.Hour
	pushOutputBytes = 2 << 10
)

// errPushWanted stops the built-in agent before its next model call, for a user to be asked about a push.
var errPushWanted = errors.New("a push waits for approval")

// askAboutPushes ends a turn with the pushes that were held back in it, in place of the agent's
// own ending, which counted on them. An agent's own request for approval goes first.
func (w *worker) askAboutPushes(ending *pb.TurnEnded, err error) (*pb.TurnEnded, error) {
	if w.pushApprovals == nil {
		return ending, err
	}
	w.pushApprovals.EndTurn()
	if !w.pushApprovals.Wanted() || ending.GetApprovalRequest() != nil || err != nil && !errors.Is(err, errPushWanted) {
		return ending, err
	}
	return &pb.TurnEnded{Outcome: &pb.TurnEnded_ApprovalRequest_{ApprovalRequest: w.pushApprovals.TakeRequest()}}, nil
}

// settlePushes acts on a user's answer to the last turn's pushes, and writes into that input what came of
// it. If the pod is lost before the input is recorded, this is done again, and git finds nothing to push.
func (t *turn) settlePushes(ctx context.Context, arriving []*pb.Entry) {
	w := t.worker
	if w.pushApprovals == nil {
		return
	}
	request := lastRequest(t.Transcript())
	var decision *pb.Input
	for _, entry := range arriving {
		decision = cmp.Or(decision, approval.Decision([]*pb.Input{entry.GetInput()}, request.GetId()))
	}
	isNew := decision != nil
	if w.journal.Summary().Turn == t.Number() {
		decision = cmp.Or(decision, approval.Decision(t.Inputs(), request.GetId()))
	}
	if !decision.GetApproval().GetApproved() {
		w.pushApprovals.BeginTurn(nil)
	} else {
		w.pushApprovals.BeginTurn(request)
	}
	if isNew && approval.IsForPush(request) {
		decision.Approval.Outcome = plaintext.Valid(w.Masker.Mask(t.carryOut(ctx, request, decision.GetApproval().GetApproved())))
	}
}

// lastRequest returns the request for approval with which the last turn ended, if it did.
func lastRequest(entries []*pb.Entry) *pb.TurnEnded_ApprovalRequest {
	for _, entry := range slices.Backward(entries) {
		if ended := entry.GetTurnEnded(); ended != nil {
			return ended.GetApprovalRequest()
		}
	}
	return nil
}

// carryOut returns what the agent is told.
func (t *turn) carryOut(ctx context.Context, request *pb.TurnEnded_ApprovalRequest, approved bool) string {
	if !approved {
		return "The user denied this, and nothing of it was done:\n" + request.GetText()
	}
	t.SetActivity("pushing what was approved")
	defer t.SetActivity("")
	lines := []string{"The user approved. Go on from here, or say again how your work ends."}
	for _, push := range request.GetPushes() {
		output, err := t.worker.pushApproved(ctx, push)
		if err != nil {
			return strings.Join(append(lines, fmt.Sprintf("The push to %s failed. You may repeat that very push in this turn.\n%v", push.GetUrl(), err)), "\n")
		}
		lines = append(lines, fmt.Sprintf("The push to %s is done.\n%s", push.GetUrl(), output))
	}
	return strings.Join(append(lines, t.openApproved(ctx, request.GetPullRequests())...), "\n")
}

// pushApproved pushes the very commits that were shown, from whichever clone of the repository has them.
func (w *worker) pushApproved(ctx context.Context, push *pb.Push) (output string, err error) {
	var leases, refspecs []string
	for _, update := range push.GetUpdates() {
		// To git, an empty id says that a ref does not exist.
		leases = append(leases, fmt.Sprintf("--force-with-lease=%s:%s", update.GetName(), gitproxy.UnlessZero(update.GetOld())))
		refspecs = append(refspecs, gitproxy.UnlessZero(update.GetNew())+":"+update.GetName())
	}
	err = errors.New("the run has no clone of it")
	for _, repository := range w.repositories {
		if repository.URL == push.GetUrl() && err != nil {
			output, err = w.gitPush(ctx, repository.Dir, slices.Concat(leases, []string{"origin"}, refspecs)...)
		}
	}
	return output, err
}

// pushOwnBranch pushes HEAD for the pull request that use opens, and returns its branch.
// Where pushes need approval, a user is asked once about both.
func (t *turn) pushOwnBranch(ctx context.Context, dir string, use *pb.ToolUse) (string, error) {
	w := t.worker
	branch := workerenv.OwnBranch(w.config.GetRunName())
	if i := slices.IndexFunc(w.repositories, func(r remote.Repository) bool { return r.Dir == dir }); i >= 0 {
		branch = cmp.Or(w.repositories[i].PullRequestBranch, branch)
	}
	output, err := w.gitPush(ctx, dir, "origin", "HEAD:refs/heads/"+branch)
	if err != nil && !strings.Contains(output, gitproxy.Asked) {
		return "", err
	}
	if reason := w.pushApprovals.CheckPullRequest(use); reason != "" {
		return "", toolError("Not done yet: " + reason)
	}
	return branch, err
}

// gitPush runs in the agent's container, and so through the proxy. Git's own failure is a toolError.
func (w *worker) gitPush(ctx context.Context, dir string, args ...string) (string, error) {
	printed := process.NewBuffer(0, pushOutputBytes)
	result, err := w.sandboxes.Agent.Run(ctx, process.Command{Args: append([]string{"git", "-C", dir, "push"}, args...), Stdout: printed, Timeout: pushTimeout})
	output := strings.TrimSpace(printed.String())
	if err == nil && !result.Succeeded() {
		err = toolError(fmt.Sprintf("git push %s\n%s", result, output))
	}
	return output, err
}
