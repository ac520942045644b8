package giteaserver

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"k8s.io/apimachinery/pkg/util/wait"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/forgetest"
)

// Object is the body of a request.
type Object map[string]any

func (s *Server) request(as, method, path string, body Object) (gjson.Result, error) {
	encoded, err := json.Marshal(body)
	if err != nil {
		return gjson.Result{}, err
	}
	request, err := http.NewRequest(method, s.URL+"/api/v1"+path, bytes.NewReader(encoded))
	if err != nil {
		return gjson.Result{}, err
	}
	request.Header.Set("Content-Type", "application/json")
	request.SetBasicAuth(as, password)
	if token, ok := s.tokens.Load(as); ok {
		request.Header.Set("Authorization", "token "+token.(string))
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return gjson.Result{}, err
	}
	defer response.Body.Close()
	answer, err := io.ReadAll(response.Body)
	if response.StatusCode/100 != 2 {
		err = fmt.Errorf("%s %s as %s: %s: %s", method, path, as, response.Status, answer)
	}
	return gjson.ParseBytes(answer), err
}

// T is the part of testing.TB that a Repository needs.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
}

// Repository is a forgetest.Repository.
type Repository struct {
	server *Server
	t      T
	name   string
	labels map[string]int64
}

// NewRepository creates a public repository of the organisation "team".
func (s *Server) NewRepository(t T) *Repository {
	t.Helper()
	r := &Repository{server: s, t: t, name: fmt.Sprint("app", s.repositories.Add(1)), labels: map[string]int64{}}
	r.call(admin, http.MethodPost, "/orgs/team/repos", Object{"name": r.name, "auto_init": true, "readme": "Default"})
	r.Grant(forgetest.Agent, "write")
	r.Grant(forgetest.Writer, "write")
	return r
}

func (r *Repository) call(as, method, path string, body Object) gjson.Result {
	r.t.Helper()
	answer, err := r.server.request(as, method, path, body)
	if err != nil {
		r.t.Fatalf("%v", err)
	}
	return answer
}

func (r *Repository) path() string { return "/repos/team/" + r.name }

// Call makes a request to a path under the repository's own in the API.
func (r *Repository) Call(as, method, path string, body Object) gjson.Result {
	r.t.Helper()
	return r.call(as, method, r.path()+path, body)
}

// Grant makes an account a collaborator.
func (r *Repository) Grant(login, permission string) {
	r.Call(admin, http.MethodPut, "/collaborators/"+login, Object{"permission": permission})
}

// AddReadingTeam gives the repository a team that may only read, with one member.
func (r *Repository) AddReadingTeam(login string) {
	team := Object{"name": "readers-" + r.name, "permission": "read", "units_map": Object{"repo.code": "read", "repo.issues": "read", "repo.pulls": "read"}}
	path := "/teams/" + r.call(admin, http.MethodPost, "/orgs/team/teams", team).Get("id").String()
	r.call(admin, http.MethodPut, path+"/members/"+login, nil)
	r.call(admin, http.MethodPut, path+r.path(), nil)
}

// MakePrivate hides the repository from all but its collaborators.
func (r *Repository) MakePrivate() { r.Call(admin, http.MethodPatch, "", Object{"private": true}) }

// AddWebhook has Gitea send every event to an address.
func (r *Repository) AddWebhook(url, secret string) {
	r.Call(admin, http.MethodPost, "/hooks", Object{
		"type": "gitea", "active": true, "events": []string{"issues", "issue_comment", "pull_request", "pull_request_comment", "pull_request_review", "status"},
		"config": Object{"url": url, "content_type": "json", "secret": secret},
	})
}

// URL implements forgetest.Repository.
func (r *Repository) URL() string { return r.server.URL + "/team/" + r.name }

// Token implements forgetest.Repository.
func (r *Repository) Token() string {
	token, _ := r.server.tokens.Load(forgetest.Agent)
	return token.(string)
}

func issuePath(ref forge.Ref) string { return fmt.Sprint("/issues/", ref.Number) }

// OpenIssue implements forgetest.Repository.
func (r *Repository) OpenIssue(as, title, body string) forge.Ref {
	return forge.Ref{Number: r.Call(as, http.MethodPost, "/issues", Object{"title": title, "body": body}).Get("number").Int()}
}

// Edit implements forgetest.Repository.
func (r *Repository) Edit(as string, ref forge.Ref, title, body string) {
	r.Call(as, http.MethodPatch, issuePath(ref), Object{"title": title, "body": body})
}

// KeepsRevisions implements forgetest.Repository.
func (*Repository) KeepsRevisions() bool { return true }

// Label implements forgetest.Repository.
func (r *Repository) Label(ref forge.Ref, name string) {
	if r.labels[name] == 0 {
		r.labels[name] = r.Call(forgetest.Writer, http.MethodPost, "/labels", Object{"name": name, "color": "#0055ff"}).Get("id").Int()
	}
	r.Call(forgetest.Writer, http.MethodPost, issuePath(ref)+"/labels", Object{"labels": []int64{r.labels[name]}})
}

// Unlabel implements forgetest.Repository.
func (r *Repository) Unlabel(ref forge.Ref, name string) {
	r.Call(forgetest.Writer, http.MethodDelete, fmt.Sprint(issuePath(ref), "/labels/", r.labels[name]), nil)
}

// Comment implements forgetest.Repository.
func (r *Repository) Comment(as string, ref forge.Ref, body string) {
	r.Call(as, http.MethodPost, issuePath(ref)+"/comments", Object{"body": body})
}

// Close implements forgetest.Repository.
func (r *Repository) Close(ref forge.Ref) {
	r.Call(forgetest.Writer, http.MethodPatch, issuePath(ref), Object{"state": "closed"})
}

// Commit implements forgetest.Repository.
func (r *Repository) Commit(as, branch, path, content string) string {
	return r.commit(as, r.path(), branch, path, content)
}

func (r *Repository) commit(as, repository, branch, path, content string) string {
	change, method := Object{"branch": branch, "content": base64.StdEncoding.EncodeToString([]byte(content))}, http.MethodPost
	if _, err := r.server.request(as, http.MethodGet, repository+"/branches/"+branch, nil); err != nil {
		change["branch"], change["new_branch"] = "main", branch
	}
	if old, err := r.server.request(as, http.MethodGet, fmt.Sprint(repository, "/contents/", path, "?ref=", change["branch"]), nil); err == nil {
		change["sha"], method = old.Get("sha").String(), http.MethodPut
	}
	return r.call(as, method, repository+"/contents/"+path, change).Get("commit.sha").String()
}

// OpenPullRequest opens a pull request from a branch to main.
func (r *Repository) OpenPullRequest(as, branch string) forge.Ref {
	return forge.Ref{Number: r.Call(as, http.MethodPost, "/pulls", Object{"title": "A change", "head": branch, "base": "main"}).Get("number").Int(), Pull: true}
}

// OpenFromFork implements forgetest.Repository.
func (r *Repository) OpenFromFork(branch string) forge.Ref {
	r.Call(forgetest.Stranger, http.MethodPost, "/forks", Object{})
	r.commit(forgetest.Stranger, "/repos/"+forgetest.Stranger+"/"+r.name, branch, "fork.txt", "From outside.\n")
	return r.OpenPullRequest(forgetest.Stranger, forgetest.Stranger+":"+branch)
}

// Review implements forgetest.Repository.
func (r *Repository) Review(as string, pull int64, verdict forge.Verdict, body string, lines ...forge.LineComment) {
	var comments []Object
	for _, line := range lines {
		comments = append(comments, Object{"path": line.Path, "new_position": line.Line, "body": line.Body})
	}
	event := map[forge.Verdict]string{"": "COMMENT", forge.Approved: "APPROVED", forge.ChangesRequested: "REQUEST_CHANGES"}[verdict]
	r.Call(as, http.MethodPost, fmt.Sprint("/pulls/", pull, "/reviews"), Object{"event": event, "body": body, "comments": comments})
}

// SetCheck implements forgetest.Repository.
func (r *Repository) SetCheck(commit string, check forge.Check) {
	state := map[forge.CheckState]string{forge.CheckPending: "pending", forge.CheckPassed: "success", forge.CheckFailed: "failure"}[check.State]
	r.Call(forgetest.Writer, http.MethodPost, "/statuses/"+commit, Object{"context": check.Name, "state": state, "description": check.Description, "target_url": check.URL})
}

// Merge implements forgetest.Repository.
func (r *Repository) Merge(pull int64) {
	r.t.Helper()
	var err error
	// Gitea refuses while it is still checking the latest push.
	_ = wait.PollUntilContextTimeout(context.Background(), 500*time.Millisecond, time.Minute, true, func(context.Context) (bool, error) {
		_, err = r.server.request(forgetest.Writer, http.MethodPost, fmt.Sprint(r.path(), "/pulls/", pull, "/merge"), Object{"Do": "merge"})
		return err == nil || !strings.Contains(err.Error(), "try again later"), nil
	})
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

// SignWebhook implements forgetest.Repository.
func (r *Repository) SignWebhook(body []byte, secret string) http.Header {
	mac := hmac.New(sha256.New, []byte(secret))
	mac.Write(body)
	return http.Header{"X-Gitea-Signature": {hex.EncodeToString(mac.Sum(nil))}}
}
