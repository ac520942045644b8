//go:build e2e

package forgeserver_test

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strings"
	"testing"
	"time"

	sdk "gitlab.com/gitlab-org/api/client-go/v3"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/gitlab"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/forgetest"
)

type operation struct{ options, answer reflect.Type }

func takes[Options, Answer any]() operation {
	return operation{reflect.TypeFor[Options](), reflect.TypeFor[Answer]()}
}

// operations gives the types that GitLab's own Go client has for each call. A * is an id.
var operations = map[string]operation{
	"GET /user":                          takes[struct{}, sdk.User](),
	"GET /users/*":                       takes[struct{}, sdk.User](),
	"GET ":                               takes[struct{}, sdk.Project](),
	"GET /members/all/*":                 takes[struct{}, sdk.ProjectMember](),
	"GET /events":                        takes[sdk.ListProjectVisibleEventsOptions, []sdk.ProjectEvent](),
	"GET /repository/branches/*":         takes[struct{}, sdk.Branch](),
	"GET /repository/commits/*/statuses": takes[sdk.GetCommitStatusesOptions, []sdk.CommitStatus](),
	"GET /repository/commits/*/merge_requests": takes[sdk.ListOptions, []sdk.BasicMergeRequest](),

	"GET /issues":                         takes[sdk.ListProjectIssuesOptions, []sdk.Issue](),
	"GET /issues/*":                       takes[struct{}, sdk.Issue](),
	"GET /issues/*/discussions":           takes[sdk.ListIssueDiscussionsOptions, []sdk.Discussion](),
	"GET /issues/*/resource_label_events": takes[sdk.ListLabelEventsOptions, []sdk.LabelEvent](),
	"GET /issues/*/resource_state_events": takes[sdk.ListStateEventsOptions, []sdk.StateEvent](),
	"POST /issues/*/notes":                takes[sdk.CreateIssueNoteOptions, sdk.Note](),
	"PUT /issues/*/notes/*":               takes[sdk.UpdateIssueNoteOptions, sdk.Note](),

	"GET /merge_requests":                         takes[sdk.ListProjectMergeRequestsOptions, []sdk.BasicMergeRequest](),
	"POST /merge_requests":                        takes[sdk.CreateMergeRequestOptions, sdk.MergeRequest](),
	"GET /merge_requests/*":                       takes[struct{}, sdk.MergeRequest](),
	"PUT /merge_requests/*":                       takes[sdk.UpdateMergeRequestOptions, sdk.MergeRequest](),
	"GET /merge_requests/*/discussions":           takes[sdk.ListMergeRequestDiscussionsOptions, []sdk.Discussion](),
	"GET /merge_requests/*/resource_label_events": takes[sdk.ListLabelEventsOptions, []sdk.LabelEvent](),
	"GET /merge_requests/*/resource_state_events": takes[sdk.ListStateEventsOptions, []sdk.StateEvent](),
	"POST /merge_requests/*/notes":                takes[sdk.CreateMergeRequestNoteOptions, sdk.Note](),
	"POST /merge_requests/*/discussions/*/notes":  takes[sdk.AddMergeRequestDiscussionNoteOptions, sdk.Note](),
}

func shapesOf(t reflect.Type) []shape {
	switch kind := t.Kind(); {
	case kind == reflect.Pointer:
		return shapesOf(t.Elem())
	case kind == reflect.String || t == reflect.TypeFor[time.Time]():
		return []shape{{kinds: []string{"string"}}}
	case kind == reflect.Bool:
		return []shape{{kinds: []string{"boolean"}}}
	case kind == reflect.Slice:
		return []shape{{kinds: []string{"array"}, field: func(string) []shape { return shapesOf(t.Elem()) }}}
	case kind == reflect.Struct:
		return []shape{{kinds: []string{"object"}, field: func(name string) []shape { return fieldOf(t, "json", name) }}}
	}
	return []shape{{kinds: []string{"integer"}}}
}

func fieldOf(t reflect.Type, tag, name string) []shape {
	for _, field := range reflect.VisibleFields(t) {
		if tagged, _, _ := strings.Cut(field.Tag.Get(tag), ","); tagged == name {
			return shapesOf(field.Type)
		}
	}
	return nil
}

var wildcard = regexp.MustCompile(`\{\w+\}`)

func checkGitLab(call forgeserver.Call) error {
	route := strings.NewReplacer(forgeserver.GitLabRoot, "", "/projects/{repo}", "").Replace(call.Pattern)
	operation, listed := operations[wildcard.ReplaceAllString(route, "*")]
	if _, known := sdk.MatchRoute(strings.TrimPrefix(call.URL.EscapedPath(), forgeserver.GitLabRoot)); !known || !listed {
		return errors.New("GitLab's client has no such route")
	}
	faults := []error{fits(call.Answer, shapesOf(operation.answer), "the answer")}
	if call.Sent.Exists() {
		faults = append(faults, fits(call.Sent, shapesOf(operation.options), "the body"))
	}
	for name := range call.URL.Query() {
		if fieldOf(operation.options, "url", name) == nil {
			faults = append(faults, fmt.Errorf("the parameter %s is not described", name))
		}
	}
	return errors.Join(faults...)
}

func newGitLab(t *testing.T) *forgeserver.Repository {
	repository := forgeserver.GitLab(t, "127.0.0.1")
	repository.Observe = func(call forgeserver.Call) {
		if err := checkGitLab(call); err != nil {
			t.Errorf("%s: %v", call.Pattern, err)
		}
	}
	return repository
}

func TestTheGitLabClientAndItsStandInKeepToGitLabsOwnClient(t *testing.T) {
	t.Parallel()
	forgetest.Run(t, func(t *testing.T) forgetest.Repository { return newGitLab(t) }, gitlab.New)
	jobsComeWithTheirLogs(t, newGitLab(t), gitlab.New)
}

func TestNoTextRunsAQuickAction(t *testing.T) {
	t.Parallel()
	repository := newGitLab(t)
	client := gitlab.New(forgetest.Options(t, repository.URL(), repository.Token()))
	const text = "/merge\r\n/approve\n\r/assign @all\nSee /etc/hosts."
	repository.Commit(forgetest.Agent, "a", "a.txt", "a")
	pull, err := client.CreatePullRequest(t.Context(), forge.Proposal{Branch: "a", Base: "main", Title: "A", Body: text})
	expect.NoError(t, err)
	ref := forge.Ref{Number: pull.Number, Pull: true}
	expect.NoError(t, client.Comment(t.Context(), ref, text))
	events, err := client.Events(t.Context(), ref)
	expect.NoError(t, err)
	expect.Equal(t, "what a reader sees", strings.ReplaceAll(events[0].Body, "\u200b", ""), text)
}
