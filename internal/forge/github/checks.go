package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type status struct {
	Context, State, Description string
	URL                         string `json:"target_url"`
}

func (s status) convert() forge.Check {
	state := cmp.Or(map[string]forge.CheckState{"pending": forge.CheckPending, "success": forge.CheckPassed}[s.State], forge.CheckFailed)
	return forge.Check{Name: s.Context, State: state, Description: s.Description, URL: s.URL}
}

// checkRun is also as much of a job of Actions as is needed.
type checkRun struct {
	ID                       int64
	Name, Status, Conclusion string
	URL                      string `json:"html_url"`
	App                      *struct{ Slug string }
	Output                   struct{ Title string }
}

// A LogID is the path of a job's log, or of a check run whose output stands in for one.
const jobsPath = "/actions/jobs/"

func (r checkRun) convert() forge.Check {
	check := forge.Check{Name: r.Name, State: forge.CheckFailed, Description: cmp.Or(r.Output.Title, r.Conclusion), URL: r.URL, LogID: fmt.Sprint(jobsPath, r.ID, "/logs")}
	if r.App != nil && r.App.Slug != "github-actions" {
		check.LogID = fmt.Sprint("/check-runs/", r.ID)
	}
	switch {
	case r.Status != "completed":
		check.State = forge.CheckPending
	case r.Conclusion == "success", r.Conclusion == "neutral", r.Conclusion == "skipped":
		check.State = forge.CheckPassed
	}
	return check
}

// Checks joins the two ways in which CI reports to GitHub: commit statuses and check runs.
func (c *client) Checks(ctx context.Context, commit string) ([]forge.Check, error) {
	path := c.repo + "/commits/" + url.PathEscape(commit)
	statuses, err := rest.ListIn(ctx, c.api, path+"/status?"+pageSize, func(page struct{ Statuses []status }) []status { return page.Statuses })
	if err != nil {
		return nil, err
	}
	type page struct {
		Runs []checkRun `json:"check_runs"`
	}
	runs, err := rest.ListIn(ctx, c.api, path+"/check-runs?filter=latest&"+pageSize, func(p page) []checkRun { return p.Runs })
	if errors.Is(err, forge.ErrForbidden) {
		// A fine-grained token cannot be given the right to read check runs, but can read those of Actions as jobs.
		runs, err = c.jobs(ctx, commit)
	}
	return append(rest.Map(statuses, status.convert), rest.Map(runs, checkRun.convert)...), err
}

func (c *client) jobs(ctx context.Context, commit string) ([]checkRun, error) {
	type workflow struct{ ID int64 }
	type page struct {
		Workflows []workflow `json:"workflow_runs"`
		Jobs      []checkRun
	}
	workflows, err := rest.ListIn(ctx, c.api, c.repo+"/actions/runs?head_sha="+url.QueryEscape(commit)+"&"+pageSize, func(p page) []workflow { return p.Workflows })
	var all []checkRun
	for i := 0; err == nil && i < len(workflows); i++ {
		var jobs []checkRun
		jobs, err = rest.ListIn(ctx, c.api, fmt.Sprint(c.repo, "/actions/runs/", workflows[i].ID, "/jobs?filter=latest&", pageSize), func(p page) []checkRun { return p.Jobs })
		all = append(all, jobs...)
	}
	return all, err
}

func (c *client) LogTail(ctx context.Context, check forge.Check) (log string, err error) {
	switch {
	case strings.HasPrefix(check.LogID, jobsPath):
		log, err = c.api.Tail(ctx, c.repo+check.LogID)
	case check.LogID != "":
		var run struct {
			Output struct{ Summary, Text string }
		}
		run, err = rest.Get[struct {
			Output struct{ Summary, Text string }
		}](ctx, c.api, c.repo+check.LogID)
		log = strings.TrimSpace(run.Output.Summary + "\n" + run.Output.Text)
		log = strings.ToValidUTF8(log[max(len(log)-forge.MaxLogBytes, 0):], "")
	}
	if rest.Unavailable(err) {
		return "", nil
	}
	return log, err
}
