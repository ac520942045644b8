// Package gitlab is the client of GitLab.
package gitlab

import (
	"context"
	"crypto/subtle"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

const (
	pageSize = "per_page=100"
	// developer is the lowest role that may push.
	developer = 30
)

type client struct {
	options forge.Options
	api     *rest.Client
	// project is the repository's path in the API.
	project string
	// bots says by a user's id whether it is a bot, which only the user's own record tells.
	bots sync.Map
}

// New returns a client.
func New(options forge.Options) forge.Client {
	return &client{options: options, api: rest.New(options.Repository.Origin+"/api/v4", options), project: "/projects/" + url.PathEscape(options.Repository.Path)}
}

// user is empty for an account that was deleted.
type user struct {
	ID       int64
	Username string
}

func (c *client) convertUser(ctx context.Context, u user) (forge.User, error) {
	bot, known := c.bots.Load(u.ID)
	if !known && u.ID != 0 {
		account, err := rest.Get[struct{ Bot bool }](ctx, c.api, fmt.Sprint("/users/", u.ID))
		if err != nil && !errors.Is(err, forge.ErrNotFound) {
			return forge.User{}, err
		}
		bot = account.Bot
		c.bots.Store(u.ID, bot)
	}
	return forge.User{ID: u.ID, Login: u.Username, Bot: bot == true}, nil
}

func (c *client) Access(ctx context.Context) (forge.Access, error) {
	self, err := rest.Get[user](ctx, c.api, "/user")
	if err != nil {
		return forge.Access{}, err
	}
	project, err := rest.Get[struct {
		DefaultBranch string `json:"default_branch"`
		Builds        string `json:"builds_access_level"`
		CIConfigPath  string `json:"ci_config_path"`
	}](ctx, c.api, c.project)
	if err != nil {
		return forge.Access{}, err
	}
	push, err := rest.MayPush(ctx, c.options, "oauth2")
	// Whoever may push may change the pipeline, unless its file is in another project or at a URL.
	ownPipeline := project.Builds != "disabled" && !strings.Contains(project.CIConfigPath, "@") && !strings.Contains(project.CIConfigPath, "://")
	return forge.Access{Login: self.Username, DefaultBranch: project.DefaultBranch, CanPush: push, CanChangeWorkflows: push && ownPipeline}, err
}

func (c *client) MayWrite(ctx context.Context, who forge.User) (bool, error) {
	member, err := rest.Get[struct {
		State string
		Level int `json:"access_level"`
	}](ctx, c.api, fmt.Sprint(c.project, "/members/all/", who.ID))
	if errors.Is(err, forge.ErrNotFound) {
		return false, nil
	}
	return member.State == "active" && member.Level >= developer, err
}

// VerifyWebhook compares the secret itself, which GitLab sends in place of a signature.
func (c *client) VerifyWebhook(header http.Header, _ []byte, secret string) bool {
	return subtle.ConstantTimeCompare([]byte(header.Get("X-Gitlab-Token")), []byte(secret)) == 1
}
