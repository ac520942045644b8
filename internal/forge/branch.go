package forge

// FromOwnBranch picks the pull request from one of the repository's own branches, or returns ErrNotFound.
// A fork may have a branch of the same name.
func FromOwnBranch(candidates []PullRequest, branch string) (PullRequest, error) {
	for _, candidate := range candidates {
		if candidate.Branch == branch && !candidate.FromFork {
			return candidate, nil
		}
	}
	return PullRequest{}, ErrNotFound
}
