package gitlab

import (
	"context"
	"fmt"
	"net/url"
	"slices"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// status is a job of GitLab's own CI, or what an outside one has reported.
type status struct {
	ID                        int64
	Name, Status, Description string
	URL                       string `json:"target_url"`
	AllowFailure              bool   `json:"allow_failure"`
}

func (s status) state() forge.CheckState {
	switch s.Status {
	case "success", "skipped":
		return forge.CheckPassed
	case "failed", "canceled":
		if s.AllowFailure {
			return forge.CheckPassed
		}
		return forge.CheckFailed
	case "manual":
		// An optional one would else keep the checks from ever settling.
		if s.AllowFailure {
			return forge.CheckPassed
		}
	}
	return forge.CheckPending
}

func (c *client) commitPath(commit string) string {
	return c.project + "/repository/commits/" + url.PathEscape(commit)
}

func (c *client) Checks(ctx context.Context, commit string) ([]forge.Check, error) {
	merges, err := c.trialMerges(ctx, commit)
	if err != nil {
		return nil, err
	}
	var checks []forge.Check
	for _, tested := range append(merges, commit) {
		statuses, err := rest.List[status](ctx, c.api, c.commitPath(tested)+"/statuses?"+pageSize)
		if err != nil {
			return nil, err
		}
		// A pipeline that is run again leaves the earlier one's jobs in the list.
		slices.SortFunc(statuses, func(a, b status) int { return int(b.ID - a.ID) })
		for _, s := range statuses {
			if slices.ContainsFunc(checks, func(later forge.Check) bool { return later.Name == s.Name }) {
				continue
			}
			check := forge.Check{Name: s.Name, State: s.state(), Description: s.Description, URL: s.URL}
			if s.URL == "" {
				check.URL, check.LogID = fmt.Sprint(c.options.Repository, "/-/jobs/", s.ID), fmt.Sprint(s.ID)
			}
			checks = append(checks, check)
		}
	}
	return checks, nil
}

// trialMerges returns the commits on which merged results pipelines test a merge request's head.
func (c *client) trialMerges(ctx context.Context, commit string) (merges []string, err error) {
	requests, err := rest.List[mergeRequest](ctx, c.api, c.commitPath(commit)+"/merge_requests?"+pageSize)
	for _, request := range requests {
		if request.SHA != commit || !isOpen(request.State) {
			continue
		}
		if request, err = rest.Get[mergeRequest](ctx, c.api, c.pullPath(request.IID)); err != nil {
			return nil, err
		}
		if tested := request.HeadPipeline.SHA; tested != "" && tested != commit {
			// Just after a push, the pipeline is still that of the commit before.
			merge, err := rest.Get[struct {
				Parents []string `json:"parent_ids"`
			}](ctx, c.api, c.commitPath(tested))
			if err != nil && !rest.Unavailable(err) {
				return nil, err
			}
			if len(merge.Parents) == 2 && merge.Parents[1] == commit {
				merges = append(merges, tested)
			}
		}
	}
	return merges, err
}

func (c *client) LogTail(ctx context.Context, check forge.Check) (string, error) {
	if check.LogID == "" {
		return "", nil
	}
	log, err := c.api.Tail(ctx, c.project+"/jobs/"+check.LogID+"/trace")
	if rest.Unavailable(err) {
		return "", nil
	}
	return log, err
}
