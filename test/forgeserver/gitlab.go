package forgeserver

import (
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/forgetest"
)

// GitLabRoot is where GitLab serves its API.
const GitLabRoot = "/api/v4"

// GitLab serves a new repository as GitLab would, at a host that its clients can reach.
// A text that would run a quick action fails the test.
func GitLab(t testing.TB, host string) *Repository {
	return start(t, host, dialect{
		routes: func(r *Repository) map[string]handler { return gitlab{r}.routes() },
		pages:  map[bool]string{false: "/-/issues/", true: "/-/merge_requests/"}, precision: time.Millisecond,
		sign: func(_ []byte, secret string) http.Header { return http.Header{"X-Gitlab-Token": {secret}} },
	})
}

type gitlab struct{ *Repository }

func (g gitlab) routes() map[string]handler {
	project := map[string]handler{
		"GET ": func(*request) any {
			return object{"default_branch": "main", "builds_access_level": "enabled", "ci_config_path": ""}
		},
		"GET /members/all/{user}":   g.member,
		"POST /merge_requests":      g.createPull,
		"PUT /merge_requests/{iid}": g.on(true, g.updatePull),
		"POST /merge_requests/{iid}/discussions/{discussion}/notes": g.on(true, func(q *request, t *topic) any {
			return choose[any](g.reply(t, q.number("discussion"), g.text(q, "body")), object{}, notFound)
		}),
		"GET /events":                                  g.events,
		"GET /repository/branches/{branch}":            g.branch,
		"GET /repository/commits/{sha}/statuses":       g.statuses,
		"GET /repository/commits/{sha}/merge_requests": g.pullsOfCommit,
		"GET /jobs/{job_id}/trace":                     g.jobLog,
	}
	for pull, list := range map[bool]string{false: "/issues", true: "/merge_requests"} {
		project["GET "+list] = func(q *request) any { return g.list(q, pull) }
		project["GET "+list+"/{iid}"] = g.on(pull, func(_ *request, t *topic) any { return g.topic(t) })
		project["GET "+list+"/{iid}/discussions"] = g.on(pull, g.discussions)
		project["GET "+list+"/{iid}/resource_label_events"] = g.on(pull, g.labelEvents)
		project["GET "+list+"/{iid}/resource_state_events"] = g.on(pull, g.stateEvents)
		project["POST "+list+"/{iid}/notes"] = g.on(pull, func(q *request, t *topic) any {
			return object{"id": noteID(g.record(t, happening{kind: forge.Commented, author: forgetest.Agent, text: g.text(q, "body")}).id)}
		})
		project["PUT "+list+"/{iid}/notes/{note}"] = g.on(pull, func(q *request, t *topic) any {
			return choose[any](g.editComment(t, q.number("note")/2, g.text(q, "body")), object{}, notFound)
		})
	}
	routes := map[string]handler{
		"GET " + GitLabRoot + "/user": func(*request) any { return g.user(forgetest.Agent) },
		"GET " + GitLabRoot + "/users/{user}": func(q *request) any {
			return object{"id": q.number("user"), "bot": accounts[q.number("user")] == forgetest.Bot}
		},
	}
	for route, handle := range project {
		routes[strings.Replace(route, " ", " "+GitLabRoot+"/projects/{repo}", 1)] = handle
	}
	return routes
}

func (g gitlab) on(pull bool, handle func(*request, *topic) any) handler {
	return func(q *request) any {
		if t := g.find(forge.Ref{Number: q.number("iid"), Pull: pull}); t != nil {
			return handle(q, t)
		}
		return notFound
	}
}

var quickAction = regexp.MustCompile(`(?m)^/[a-z_]+( .*)?$`)

func (g gitlab) text(q *request, field string) string {
	text := q.sent(field)
	if command := quickAction.FindString(strings.ReplaceAll(text, "\r", "")); command != "" {
		g.t.Errorf("GitLab would run %q", command)
	}
	return text
}

func (gitlab) user(login string) object { return object{"id": accountID(login), "username": login} }

func (g gitlab) member(q *request) any {
	login := accounts[q.number("user")]
	return choose[any](login == forgetest.Bot, notFound, object{"state": "active", "access_level": choose(mayWrite(login), 30, 20)})
}

func (g gitlab) topic(t *topic) object {
	answer := object{
		"iid": t.Number, "web_url": t.URL, "title": t.Title, "description": t.Body, "author": g.user(t.Author.Login),
		"state": choose(t.Open, "opened", choose(t.merged, "merged", "closed")), "labels": append([]string{}, t.Labels...),
		"created_at": t.CreatedAt, "updated_at": t.UpdatedAt,
	}
	if t.Pull {
		answer["sha"], answer["source_branch"], answer["target_branch"] = t.head, t.branch, t.base
		answer["source_project_id"], answer["target_project_id"] = choose(t.fork, 2, 1), 1
		answer["draft"], answer["has_conflicts"] = strings.HasPrefix(t.Title, "Draft:"), g.conflicts(t)
	}
	return answer
}

func (g gitlab) list(q *request, pull bool) any {
	branch := q.FormValue("source_branch")
	return q.page(collect(g.topics, func(t *topic) bool {
		return t.Pull == pull && (branch == "" || t.branch == branch) && t.matches(q.FormValue("state") == "opened", q.FormValue("labels"), q.FormValue("updated_after"))
	}, g.topic))
}

// noteID leaves an id free after each, for a review's verdict.
func noteID(id int64) int64 { return 2 * id }

// discussions stores a review as GitLab does: its lines, then its summary, then a note of its own for the verdict.
func (g gitlab) discussions(q *request, t *topic) any {
	var all []object
	threads := map[int64]object{}
	add := func(h happening, id, thread int64, body string, system bool) object {
		if threads[thread] == nil {
			threads[thread] = object{"id": fmt.Sprint(thread), "notes": []object{}}
			all = append(all, threads[thread])
		}
		note := object{"id": id, "body": body, "author": g.user(h.author), "system": system, "internal": false, "created_at": h.at}
		threads[thread]["notes"] = append(threads[thread]["notes"].([]object), note)
		return note
	}
	for _, h := range t.history {
		for _, l := range h.lines {
			add(h, noteID(l.id), l.thread, l.Body, false)["position"] = object{"new_path": l.Path, "new_line": l.Line}
		}
		if h.kind == forge.Commented || h.kind == forge.Reviewed && h.text != "" {
			add(h, noteID(h.id), h.id, h.text, false)
		}
		if h.kind == edited || h.verdict != "" {
			add(h, noteID(h.id)+1, -h.id, choose(h.kind == edited, "changed the description",
				choose(h.verdict == forge.Approved, "approved this merge request", "requested changes")), true)
		}
	}
	return q.page(all)
}

func (g gitlab) labelEvents(q *request, t *topic) any {
	return q.page(collect(t.history, func(h happening) bool { return h.kind == forge.LabelAdded || h.kind == unlabelled }, func(h happening) object {
		return object{"id": h.id, "user": g.user(h.author), "created_at": h.at, "label": object{"name": h.text}, "action": choose(h.kind == unlabelled, "remove", "add")}
	}))
}

func (g gitlab) stateEvents(q *request, t *topic) any {
	return q.page(collect(t.history, func(h happening) bool { return h.kind == forge.Closed }, func(h happening) object {
		return object{"id": h.id, "user": g.user(h.author), "created_at": h.at, "state": choose(t.merged, "merged", "closed")}
	}))
}

func (g gitlab) createPull(q *request) any {
	t := g.propose(forgetest.Agent, forge.Proposal{Branch: q.sent("source_branch"), Base: q.sent("target_branch"), Title: q.sent("title"), Body: g.text(q, "description")})
	if t == nil {
		return refusal(http.StatusConflict)
	}
	return g.topic(t)
}

func (g gitlab) updatePull(q *request, t *topic) any {
	g.edit(t, forgetest.Agent, q.sent("title"), g.text(q, "description"))
	return g.topic(t)
}

func (g gitlab) events(q *request) any {
	return q.page(collect(g.pushes, func(push) bool { return true }, func(p push) object {
		return object{"author_username": p.by, "push_data": object{"ref": p.branch, "commit_to": p.commit}}
	}))
}

func (g gitlab) branch(q *request) any {
	head := g.head(q.PathValue("branch"))
	return choose[any](head != "", object{"commit": object{"id": head}, "protected": false}, notFound)
}

func (g gitlab) statuses(q *request) any {
	states := map[forge.CheckState]string{forge.CheckPending: "running", forge.CheckPassed: "success", forge.CheckFailed: "failed"}
	return q.page(collect(g.checks, func(c check) bool { return c.commit == q.PathValue("sha") }, func(c check) object {
		return object{"id": c.id, "name": c.Name, "status": states[c.State], "description": c.Description, "target_url": choose(c.job, nil, &c.URL), "allow_failure": false}
	}))
}

func (g gitlab) pullsOfCommit(q *request) any {
	return q.page(collect(g.topics, func(t *topic) bool { return t.head == q.PathValue("sha") }, g.topic))
}
