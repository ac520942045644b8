package forgeserver

import (
	"cmp"
	"crypto/hmac"
	"crypto/sha256"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/forgetest"
)

// GitHubRoot is where GitHub Enterprise serves the REST API. The routes below it are spelled as in GitHub's description.
const GitHubRoot = "/api/v3"

// GitHub serves a new repository as GitHub Enterprise would, at a host that its clients can reach.
func GitHub(t testing.TB, host string) *Repository {
	return start(t, host, dialect{
		routes: func(r *Repository) map[string]handler { return github{r}.routes() },
		pages:  map[bool]string{false: "/issues/", true: "/pull/"}, precision: time.Second, sharedNumbers: true, keepsRevisions: true,
		sign: func(body []byte, secret string) http.Header {
			mac := hmac.New(sha256.New, []byte(secret))
			mac.Write(body)
			return http.Header{"X-Hub-Signature-256": {fmt.Sprintf("sha256=%x", mac.Sum(nil))}}
		},
	})
}

type github struct{ *Repository }

func (g github) routes() map[string]handler {
	routes := map[string]handler{"POST /api/graphql": g.graphQL, "POST " + GitHubRoot + "/app/installations/{installation_id}/access_tokens": g.accessToken}
	for route, handle := range map[string]handler{
		"GET ": func(*request) any { return object{"default_branch": "main"} },
		"GET /collaborators/{username}/permission": g.permission,
		"GET /installation":                        func(*request) any { return object{"id": installationID} },
		"GET /issues":                              g.issues,
		"GET /issues/{issue_number}":               g.on("issue_number", func(_ *request, t *topic) any { return g.issue(t) }),
		"GET /issues/{issue_number}/timeline":      g.on("issue_number", g.timeline),
		"POST /issues/{issue_number}/comments":     g.on("issue_number", g.comment),
		"PATCH /issues/comments/{comment_id}":      g.editComment,
		"GET /pulls":                               g.pulls,
		"POST /pulls":                              g.createPull,
		"GET /pulls/{pull_number}":                 g.on("pull_number", func(_ *request, t *topic) any { return g.wholePull(t) }),
		"PATCH /pulls/{pull_number}":               g.on("pull_number", g.updatePull),
		"GET /pulls/{pull_number}/reviews":         g.on("pull_number", g.reviews),
		"GET /pulls/{pull_number}/comments":        g.on("pull_number", g.lines),
		"GET /activity":                            g.activity,
		"GET /branches/{branch}":                   g.branch,
		"GET /commits/{ref}/status":                g.statuses,
		"GET /commits/{ref}/check-runs":            g.checkRuns,
		"GET /actions/runs":                        g.workflowRuns,
		"GET /actions/runs/{run_id}/jobs":          g.jobs,
		"GET /actions/jobs/{job_id}/logs":          g.jobLog,

		"POST /pulls/{pull_number}/comments/{comment_id}/replies": g.on("pull_number", func(q *request, t *topic) any {
			return choose[any](g.reply(t, q.number("comment_id"), q.sent("body")), object{}, notFound)
		}),
	} {
		routes[strings.Replace(route, " ", " "+GitHubRoot+"/repos/{owner}/{repo}", 1)] = handle
	}
	return routes
}

func (g github) on(parameter string, handle func(*request, *topic) any) handler {
	return func(q *request) any {
		if t := g.find(forge.Ref{Number: q.number(parameter)}); t != nil {
			return handle(q, t)
		}
		return notFound
	}
}

func (g github) user(login string) object {
	if login == forgetest.Agent && g.app != nil {
		return object{"id": accountID(login), "login": login + "[bot]", "type": "Bot"}
	}
	return object{"id": accountID(login), "login": login, "type": choose(login == forgetest.Bot, "Bot", "User")}
}

func (g github) permission(q *request) any {
	login := q.PathValue("username")
	return object{"permission": choose(mayWrite(login), "write", "read"), "user": g.user(login)}
}

func (g github) issue(t *topic) object {
	labels := []object{}
	for _, name := range t.Labels {
		labels = append(labels, object{"name": name})
	}
	issue := object{
		"number": t.Number, "html_url": t.URL, "title": t.Title, "body": t.Body, "state": choose(t.Open, "open", "closed"),
		"user": g.user(t.Author.Login), "labels": labels, "created_at": t.CreatedAt, "updated_at": t.UpdatedAt,
	}
	if t.Pull {
		issue["pull_request"] = object{"html_url": t.URL}
	}
	return issue
}

func (g github) issues(q *request) any {
	return q.page(collect(g.topics, func(t *topic) bool {
		return t.matches(q.FormValue("state") != "all", q.FormValue("labels"), q.FormValue("since"))
	}, g.issue))
}

func (g github) timeline(q *request, t *topic) any {
	names := map[forge.EventKind]string{
		forge.Commented: "commented", forge.LabelAdded: "labeled", unlabelled: "unlabeled", forge.Closed: "closed", forge.Reviewed: "reviewed", renamed: "renamed",
	}
	return q.page(collect(t.history, func(h happening) bool { return h.kind != edited }, func(h happening) object {
		entry := object{"id": h.id, "event": names[h.kind], "actor": g.user(h.author), "created_at": h.at}
		switch names[h.kind] {
		case "commented":
			entry["user"], entry["body"] = g.user(h.author), h.text
		case "labeled", "unlabeled":
			entry["label"] = object{"name": h.text}
		case "renamed":
			entry["rename"] = object{"from": h.text}
		case "reviewed":
			return object{"id": h.id, "event": "reviewed", "user": g.user(h.author), "body": h.text, "submitted_at": h.at}
		}
		return entry
	}))
}

func (g github) comment(q *request, t *topic) any {
	return object{"id": g.record(t, happening{kind: forge.Commented, author: forgetest.Agent, text: q.sent("body")}).id}
}

func (g github) editComment(q *request) any {
	found := slices.ContainsFunc(g.topics, func(t *topic) bool { return g.Repository.editComment(t, q.number("comment_id"), q.sent("body")) })
	return choose[any](found, object{}, notFound)
}

func (github) pull(t *topic) object {
	return object{
		"number": t.Number, "node_id": fmt.Sprint(t.Number), "html_url": t.URL, "state": choose(t.Open, "open", "closed"), "draft": t.draft,
		"merged_at": choose(t.merged, &t.UpdatedAt, nil),
		"head":      object{"ref": t.branch, "sha": t.head, "repo": object{"id": choose(t.fork, 2, 1)}},
		"base":      object{"ref": t.base, "repo": object{"id": 1}},
	}
}

func (g github) wholePull(t *topic) object {
	pull := g.pull(t)
	pull["mergeable"] = choose(t.Open, new(!g.conflicts(t)), nil)
	return pull
}

func (g github) pulls(q *request) any {
	return q.page(collect(g.topics, func(t *topic) bool { return t.Pull && t.Open && !t.fork && "team:"+t.branch == q.FormValue("head") }, g.pull))
}

func (g github) createPull(q *request) any {
	t := g.propose(forgetest.Agent, forge.Proposal{Branch: q.sent("head"), Base: q.sent("base"), Title: q.sent("title"), Body: q.sent("body"), Draft: q.Sent.Get("draft").Bool()})
	if t == nil {
		return refusal(http.StatusUnprocessableEntity)
	}
	return g.wholePull(t)
}

func (g github) updatePull(q *request, t *topic) any {
	g.edit(t, forgetest.Agent, q.sent("title"), q.sent("body"))
	return g.wholePull(t)
}

func (g github) reviews(q *request, t *topic) any {
	states := map[forge.Verdict]string{"": "COMMENTED", forge.Approved: "APPROVED", forge.ChangesRequested: "CHANGES_REQUESTED"}
	return q.page(collect(t.history, func(h happening) bool { return h.kind == forge.Reviewed }, func(h happening) object {
		return object{"id": h.id, "user": g.user(h.author), "body": h.text, "state": states[h.verdict], "submitted_at": h.at}
	}))
}

func (g github) lines(q *request, t *topic) any {
	var all []object
	for _, h := range t.history {
		for _, l := range h.lines {
			comment := object{"id": l.id, "pull_request_review_id": h.id, "path": l.Path, "line": l.Line, "body": l.Body}
			if all = append(all, comment); l.thread != l.id {
				comment["in_reply_to_id"] = l.thread
			}
		}
	}
	return q.page(all)
}

func (g github) activity(q *request) any {
	return q.page(collect(g.pushes, func(p push) bool { return "refs/heads/"+p.branch == q.FormValue("ref") }, func(p push) object {
		return object{"after": p.commit, "actor": g.user(p.by)}
	}))
}

func (g github) branch(q *request) any {
	head := g.head(q.PathValue("branch"))
	return choose[any](head != "", object{"commit": object{"sha": head}, "protected": false}, notFound)
}

func (g github) statuses(q *request) any {
	states := map[forge.CheckState]string{forge.CheckPending: "pending", forge.CheckPassed: "success", forge.CheckFailed: "failure"}
	return object{"statuses": q.page(collect(g.checks, func(c check) bool { return !c.job && c.commit == q.PathValue("ref") }, func(c check) object {
		return object{"context": c.Name, "state": states[c.State], "description": c.Description, "target_url": c.URL}
	}))}
}

func (g github) jobsOf(commit string) []object {
	return collect(g.checks, func(c check) bool { return c.job && c.commit == commit }, func(c check) object {
		job := object{"id": c.id, "name": c.Name, "html_url": fmt.Sprint(g.URL(), "/runs/", c.id), "status": "in_progress", "conclusion": nil}
		if c.State != forge.CheckPending {
			job["status"], job["conclusion"] = "completed", choose(c.State == forge.CheckPassed, "success", "failure")
		}
		return job
	})
}

func (g github) checkRuns(q *request) any {
	runs := g.jobsOf(q.PathValue("ref"))
	for _, run := range runs {
		run["app"], run["output"] = object{"slug": "github-actions"}, object{"title": nil}
	}
	return choose[any](g.FineGrained, refusal(http.StatusForbidden), object{"check_runs": q.page(runs)})
}

// workflowRuns gives a commit one workflow, with the id of its first job.
func (g github) workflowRuns(q *request) any {
	runs := []object{}
	if jobs := g.jobsOf(q.FormValue("head_sha")); len(jobs) > 0 {
		runs = append(runs, object{"id": jobs[0]["id"]})
	}
	return object{"workflow_runs": runs}
}

func (g github) jobs(q *request) any {
	first := slices.IndexFunc(g.checks, func(c check) bool { return c.id == q.number("run_id") })
	if first < 0 {
		return notFound
	}
	return object{"jobs": q.page(g.jobsOf(g.checks[first].commit))}
}

// graphQL knows the few queries by their words.
func (g github) graphQL(q *request) any {
	query := q.sent("query")
	if strings.Contains(query, "viewer") {
		return object{"data": object{"viewer": object{"login": g.user(forgetest.Agent)["login"]}}}
	}
	t := g.find(forge.Ref{Number: q.Sent.Get("variables.number").Int() + q.Sent.Get("variables.id").Int()})
	switch {
	case t == nil:
		return object{"errors": []object{{"type": "NOT_FOUND", "message": "Could not resolve to a node"}}}
	case strings.HasPrefix(query, "mutation"):
		t.draft = strings.Contains(query, "convertPullRequestToDraft")
		return object{"data": object{}}
	}
	return object{"data": object{"repository": object{"issueOrPullRequest": g.edits(t)}}}
}

// edits lists each body that a topic has had, the newest first, and none if it was never edited.
func (github) edits(t *topic) object {
	var last *time.Time
	nodes, body := []object{}, t.Body
	for _, h := range slices.Backward(t.history) {
		if h.kind == edited {
			nodes, body, last = append(nodes, object{"editedAt": h.at, "deletedAt": nil, "diff": body}), h.text, cmp.Or(last, &h.at)
		}
	}
	if last != nil {
		nodes = append(nodes, object{"editedAt": t.CreatedAt, "deletedAt": nil, "diff": body})
	}
	return object{"body": t.Body, "lastEditedAt": last, "userContentEdits": object{"nodes": nodes}}
}
