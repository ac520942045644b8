package run

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"

	apierrors "k8s.io/apimachinery/pkg/api/errors"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/workspace/remote"
)

// applyRepositories keeps the Secret and the other settings of a repository that the template
// has too. A run's list of repositories replaces its template's whole.
func (r *Starter) applyRepositories(ctx context.Context, run *v1.AgentRun) error {
	if len(r.repositories) == 0 {
		return nil
	}
	inherited, err := r.inherited(ctx, run)
	switch {
	case apierrors.IsForbidden(err) || apierrors.IsNotFound(err):
		output.Note(r.ErrOut, "--repo gets no Secret from the template: %v", err)
	case err != nil:
		return fmt.Errorf("reading the template's repositories: %w", err)
	case inherited.Workspace != nil:
		for i, named := range run.Spec.Workspace.Repositories {
			run.Spec.Workspace.Repositories[i] = inherit(named, inherited.Workspace.Repositories)
		}
	}
	return nil
}

// inherit returns the entry for the same repository, in any spelling or protocol, at the named ref.
// That entry keeps its own URL, which its Secret is meant for.
func inherit(named v1.Repository, known []v1.Repository) v1.Repository {
	wanted, err := remote.ParseAddress(named.URL)
	i := slices.IndexFunc(known, func(entry v1.Repository) bool {
		address, entryErr := remote.ParseAddress(entry.URL)
		return err == nil && entryErr == nil && (address.SharesHost(wanted) || wanted.SharesHost(address)) && strings.EqualFold(address.Path, wanted.Path)
	})
	if i < 0 {
		return named
	}
	entry := known[i]
	entry.Ref = cmp.Or(named.Ref, entry.Ref)
	return entry
}
