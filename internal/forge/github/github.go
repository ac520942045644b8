// Package github is the client of GitHub and GitHub Enterprise.
package github

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/forge/rest"
)

const pageSize = "per_page=100"

type client struct {
	options forge.Options
	api     *rest.Client
	// graph is the GraphQL API, for what the REST API cannot do.
	graph       *rest.Client
	owner, name string
	// repo is the repository's path in the REST API.
	repo string
}

// New returns a client.
func New(options forge.Options) forge.Client {
	scheme, host, _ := strings.Cut(options.Repository.Origin, "://")
	root := strings.TrimSuffix(credential.GitHubAPI(&url.URL{Scheme: scheme, Host: host}).String(), "/")
	_, fullName := options.Repository.Split()
	c := &client{options: options, api: rest.New(root, options), graph: rest.New(strings.TrimSuffix(root, "/v3"), options), repo: "/repos/" + fullName}
	c.owner, c.name, _ = strings.Cut(fullName, "/")
	c.api.Header.Set("Accept", "application/vnd.github+json")
	c.api.Header.Set("X-GitHub-Api-Version", "2022-11-28")
	return c
}

// user is empty for an account that was deleted.
type user struct {
	ID          int64
	Login, Type string
}

func (u user) convert() forge.User { return forge.User{ID: u.ID, Login: u.Login, Bot: u.Type == "Bot"} }

func (c *client) Access(ctx context.Context) (forge.Access, error) {
	// An App's token may not read /user.
	self, err := query[struct{ Viewer struct{ Login string } }](ctx, c, "query { viewer { login } }", variables{})
	if err != nil {
		return forge.Access{}, err
	}
	repository, err := rest.Get[struct {
		DefaultBranch string `json:"default_branch"`
	}](ctx, c.api, c.repo)
	if err != nil {
		return forge.Access{}, err
	}
	// Only a classic token tells its scopes.
	header, headerErr := c.api.ResponseHeader(ctx, c.repo)
	scopes := strings.Fields(strings.ReplaceAll(header.Get("X-OAuth-Scopes"), ",", " "))
	push, err := rest.MayPush(ctx, c.options, "x-access-token")
	return forge.Access{
		Login: self.Viewer.Login, DefaultBranch: repository.DefaultBranch, CanPush: push, CanChangeWorkflows: push && slices.Contains(scopes, "workflow"),
	}, errors.Join(headerErr, err)
}

// MayWrite asks for the user's permission. A comment's author_association is wrong for an organisation's private members.
func (c *client) MayWrite(ctx context.Context, who forge.User) (bool, error) {
	if who.ID == 0 {
		return false, nil
	}
	rights, err := rest.Get[struct {
		Permission string
		User       user
	}](ctx, c.api, c.repo+"/collaborators/"+url.PathEscape(who.Login)+"/permission")
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	}
	// A login can pass to another account.
	return rights.User.ID == who.ID && (rights.Permission == "write" || rights.Permission == "admin"), err
}

func (c *client) VerifyWebhook(header http.Header, body []byte, secret string) bool {
	return forge.ValidSignature(strings.TrimPrefix(header.Get("X-Hub-Signature-256"), "sha256="), body, secret)
}
