package gitea

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type status struct {
	ID                           int64
	Context, Status, Description string
	URL                          string `json:"target_url"`
}

// Checks reads every status, since the combined status does not say whether it has further pages.
func (c *client) Checks(ctx context.Context, commit string) ([]forge.Check, error) {
	statuses, err := rest.List[status](ctx, c.api, c.repo+"/statuses/"+url.PathEscape(commit)+"?sort=highestindex&"+pageSize)
	latest := map[string]int64{}
	for _, s := range statuses {
		latest[s.Context] = max(latest[s.Context], s.ID)
	}
	var checks []forge.Check
	for _, s := range statuses {
		if s.ID != latest[s.Context] {
			continue
		}
		delete(latest, s.Context)
		check := forge.Check{Name: s.Context, State: forge.CheckPassed, Description: s.Description, URL: s.URL}
		// Only the jobs of Gitea Actions have an address without a host.
		if strings.HasPrefix(s.URL, "/") {
			check.URL, check.LogID = c.origin+s.URL, commit+s.URL
		}
		switch s.Status {
		case "pending":
			check.State = forge.CheckPending
		case "failure", "error":
			check.State = forge.CheckFailed
		}
		checks = append(checks, check)
	}
	return checks, err
}

// jobAddress is a commit, and then the page of a job: its run's number, and its place in that run.
var jobAddress = regexp.MustCompile(`^(\w+)/.*/actions/runs/(\d+)/jobs/(\d+)$`)

func (c *client) LogTail(ctx context.Context, check forge.Check) (string, error) {
	log, err := c.jobLog(ctx, jobAddress.FindStringSubmatch(check.LogID))
	if rest.Unavailable(err) {
		return "", nil
	}
	return log, err
}

func (c *client) jobLog(ctx context.Context, address []string) (string, error) {
	type run struct {
		ID     int64
		Number int64 `json:"run_number"`
	}
	type runs struct {
		Runs []run `json:"workflow_runs"`
	}
	type job struct{ ID int64 }
	type jobs struct{ Jobs []job }
	if address == nil {
		return "", nil
	}
	ofCommit, err := rest.Get[runs](ctx, c.api, c.repo+"/actions/runs?"+pageSize+"&head_sha="+address[1])
	i := slices.IndexFunc(ofCommit.Runs, func(r run) bool { return strconv.FormatInt(r.Number, 10) == address[2] })
	if i < 0 {
		return "", err
	}
	ofRun, err := rest.Get[jobs](ctx, c.api, fmt.Sprint(c.repo, "/actions/runs/", ofCommit.Runs[i].ID, "/jobs?", pageSize))
	slices.SortFunc(ofRun.Jobs, func(a, b job) int { return cmp.Compare(a.ID, b.ID) })
	for place, j := range ofRun.Jobs {
		if strconv.Itoa(place) == address[3] {
			return c.api.Tail(ctx, fmt.Sprint(c.repo, "/actions/jobs/", j.ID, "/logs"))
		}
	}
	return "", err
}
