package gitlab

import (
	"context"
	"net/http"
	"net/url"
	"regexp"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/rest"
)

type mergeRequest struct {
	IID          int64
	URL          string `json:"web_url"`
	State, SHA   string
	Draft        bool
	Branch       string `json:"source_branch"`
	Base         string `json:"target_branch"`
	Source       int64  `json:"source_project_id"`
	Target       int64  `json:"target_project_id"`
	HasConflicts bool   `json:"has_conflicts"`
	// HeadPipeline is left out of lists.
	HeadPipeline struct{ SHA string } `json:"head_pipeline"`
}

func (m mergeRequest) convert() forge.PullRequest {
	state := forge.PullClosed
	if m.State == "merged" {
		state = forge.PullMerged
	} else if isOpen(m.State) {
		state = forge.PullOpen
	}
	return forge.PullRequest{
		Number: m.IID, URL: m.URL, State: state, Draft: m.Draft, Branch: m.Branch, Base: m.Base, Head: m.SHA,
		FromFork: m.Source != m.Target, Conflicts: state == forge.PullOpen && m.HasConflicts,
	}
}

func (c *client) pullPath(number int64) string { return c.path(forge.Ref{Number: number, Pull: true}) }

func (c *client) PullRequest(ctx context.Context, number int64) (forge.PullRequest, error) {
	found, err := rest.Get[mergeRequest](ctx, c.api, c.pullPath(number))
	return found.convert(), err
}

func (c *client) FindPullRequest(ctx context.Context, branch string) (forge.PullRequest, error) {
	open, err := rest.List[mergeRequest](ctx, c.api, c.collection(true)+"?state=opened&source_branch="+url.QueryEscape(branch)+"&"+pageSize)
	if err != nil {
		return forge.PullRequest{}, err
	}
	return forge.FromOwnBranch(rest.Map(open, mergeRequest.convert), branch)
}

type proposal struct {
	Title       string `json:"title"`
	Description string `json:"description"`
	Branch      string `json:"source_branch,omitempty"`
	Base        string `json:"target_branch,omitempty"`
}

var draftPrefix = regexp.MustCompile(`(?i)^(Draft:|\[Draft\]|\(Draft\))\s*`)

// wording marks a draft the one way that GitLab has: in its title.
func wording(p forge.Proposal) proposal {
	if p.Draft {
		p.Title = "Draft: " + draftPrefix.ReplaceAllString(p.Title, "")
	}
	return proposal{Title: p.Title, Description: inert(p.Body)}
}

func (c *client) CreatePullRequest(ctx context.Context, p forge.Proposal) (forge.PullRequest, error) {
	request := wording(p)
	request.Branch, request.Base = p.Branch, p.Base
	created, err := rest.Send[mergeRequest](ctx, c.api, http.MethodPost, c.collection(true), request)
	return created.convert(), err
}

func (c *client) UpdatePullRequest(ctx context.Context, number int64, p forge.Proposal) (forge.PullRequest, error) {
	updated, err := rest.Send[mergeRequest](ctx, c.api, http.MethodPut, c.pullPath(number), wording(p))
	return updated.convert(), err
}

func (c *client) PushedBy(ctx context.Context, p forge.PullRequest) (string, error) {
	latest, err := rest.Get[[]struct {
		Author string `json:"author_username"`
		Push   struct {
			Ref    string
			Commit string `json:"commit_to"`
		} `json:"push_data"`
	}](ctx, c.api, c.project+"/events?action=pushed&"+pageSize)
	for _, event := range latest {
		if event.Push.Ref == p.Branch && event.Push.Commit == p.Head {
			return event.Author, nil
		}
	}
	return "", err
}

func (c *client) Branch(ctx context.Context, name string) (forge.Branch, error) {
	found, err := rest.Get[struct {
		Commit    struct{ ID string }
		Protected bool
	}](ctx, c.api, c.project+"/repository/branches/"+url.PathEscape(name))
	return forge.Branch{Head: found.Commit.ID, Protected: found.Protected}, err
}

func (c *client) Reply(ctx context.Context, number int64, id, body string) error {
	return c.write(ctx, http.MethodPost, c.pullPath(number)+"/discussions/"+url.PathEscape(id)+"/notes", body)
}
