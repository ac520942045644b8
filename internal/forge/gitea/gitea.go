// Package gitea is the client of Gitea and Forgejo.
package gitea

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

// pageSize is the most that Gitea gives by default.
const pageSize = "limit=50"

type client struct {
	api *rest.Client
	// web reads the repository's pages, for what the API does not tell.
	web *rest.Client
	// repo is the repository's path in the API.
	repo   string
	origin string
}

// New returns a client.
func New(options forge.Options) forge.Client {
	server, name := options.Repository.Split()
	return &client{
		api: rest.New(server+"/api/v1", options), web: rest.New(options.Repository.String(), options),
		repo: "/repos/" + name, origin: options.Repository.Origin,
	}
}

type user struct {
	ID    int64
	Login string
}

// botName is all there is to go by: the API does not say which accounts are bots.
var botName = regexp.MustCompile(`(?i)[-_.]bot$`)

func (u user) convert() forge.User {
	// Gitea's own users, such as that of Actions, have negative ids.
	return forge.User{ID: u.ID, Login: u.Login, Bot: u.ID < 0 || botName.MatchString(u.Login)}
}

func (c *client) Access(ctx context.Context) (forge.Access, error) {
	self, err := rest.Get[user](ctx, c.api, "/user")
	if err != nil {
		return forge.Access{}, err
	}
	repository, err := rest.Get[struct {
		DefaultBranch string `json:"default_branch"`
		HasActions    bool   `json:"has_actions"`
		Permissions   struct{ Push bool }
	}](ctx, c.api, c.repo)
	push := repository.Permissions.Push
	// Gitea has no right for workflows apart from that to push.
	return forge.Access{Login: self.Login, DefaultBranch: repository.DefaultBranch, CanPush: push, CanChangeWorkflows: push && repository.HasActions}, err
}

// MayWrite asks for the user's permission, which Gitea tells only to an administrator of the repository.
// Anyone else can go by the assignees: those who may write, and the members of any team that may read.
func (c *client) MayWrite(ctx context.Context, who forge.User) (bool, error) {
	if who.ID <= 0 {
		return false, nil
	}
	assignees, err := rest.Get[[]user](ctx, c.api, c.repo+"/assignees")
	if err != nil || !slices.ContainsFunc(assignees, func(u user) bool { return u.ID == who.ID }) {
		return false, err
	}
	readers, err := c.readingTeam(ctx)
	if readers == "" {
		return err == nil, err
	}
	rights, err := rest.Get[struct{ Permission string }](ctx, c.api, c.repo+"/collaborators/"+url.PathEscape(who.Login)+"/permission")
	if errors.Is(err, forge.ErrForbidden) {
		return false, fmt.Errorf("%w: only an administrator of the repository can tell its writers from the team %q, which may only read", forge.ErrForbidden, readers)
	}
	return mayPush(rights.Permission), err
}

func mayPush(permission string) bool {
	return permission == "write" || permission == "admin" || permission == "owner"
}

// readingTeam names a team of the repository that may not push, if there is one.
func (c *client) readingTeam(ctx context.Context) (string, error) {
	teams, err := rest.Get[[]struct {
		Name, Permission string
		Units            map[string]string `json:"units_map"`
	}](ctx, c.api, c.repo+"/teams")
	// A person's repository has no teams.
	if refusal, ok := errors.AsType[*rest.Error](err); ok && refusal.Status == http.StatusMethodNotAllowed {
		return "", nil
	}
	for _, team := range teams {
		if !mayPush(cmp.Or(team.Units["repo.code"], team.Permission)) {
			return team.Name, nil
		}
	}
	return "", err
}

func (c *client) VerifyWebhook(header http.Header, body []byte, secret string) bool {
	return forge.ValidSignature(cmp.Or(header.Get("X-Gitea-Signature"), header.Get("X-Forgejo-Signature")), body, secret)
}
