package worker

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/worker/agent/approval"
	"agentrun.dev/agentrun/internal/worker/gitproxy"
	"agentrun.dev/agentrun/internal/workspace"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

// startGitProxy adds to the workspace's configuration how git reaches the repositories, if there are any.
func (w *worker) startGitProxy() error {
	patterns, err := approval.Parse(w.config.GetRequireApproval())
	if err != nil {
		return failf(reasonInvalidSettings, "%v", err)
	}
	// The sandbox reports what is wrong with them.
	w.repositories, _ = workspace.Repositories(w.Dir, w.config.GetWorkspace(), w.journal.Summary().Handoff)
	if len(w.repositories) == 0 {
		return nil
	}
	if patterns.GuardPush() {
		w.pushApprovals = &gitproxy.Approvals{}
	}
	program, err := os.Executable()
	if err != nil {
		return err
	}
	proxy, err := gitproxy.Start(gitproxy.Options{
		RunName: w.config.GetRunName(), Repositories: w.repositories, IsDescendant: w.Gateway.IsDescendant, Approvals: w.pushApprovals,
		StateDir: filepath.Join(w.StateDir, "git"), Helper: []string{program, workspace.HelperCommand},
		EgressProxy: http.ProxyFromEnvironment, Masker: w.Masker,
	})
	if errors.Is(err, remote.ErrInvalid) {
		return failf(workspace.ReasonInvalidRepository, "%v", err)
	} else if err != nil {
		return err
	}
	w.git, w.config.Workspace.GitProxy = proxy, proxy.Config()
	w.explainPushes()
	return nil
}

func (w *worker) stopGitProxy() {
	if w.git != nil {
		_ = w.git.Close()
	}
	w.git, w.pushApprovals = nil, nil
}

// explainPushes saves the agent from finding out by a refusal which branch is its own.
func (w *worker) explainPushes() {
	note := fmt.Sprintf("If the task calls for a push, your branch is %s.", workerenv.OwnBranch(w.config.GetRunName()))
	for _, repository := range w.repositories {
		if further := slices.DeleteFunc(append([]string{repository.PullRequestBranch}, repository.Push...), func(s string) bool { return s == "" }); len(further) > 0 {
			note += fmt.Sprintf(" In %s you may also push %s.", repository.Dir, strings.Join(further, ", "))
		}
	}
	w.config.Instructions = strings.TrimSpace(w.config.GetInstructions() + "\n\n" + note)
}

// readCredentials gives the masker the repositories' credentials as they are now, since Secrets are rotated.
func (w *worker) readCredentials() {
	if w.git != nil {
		w.git.MaskCredentials()
	}
}
