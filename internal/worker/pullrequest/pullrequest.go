// Package pullrequest opens a run's pull requests, and posts its comments. Both can be repeated without a second one appearing.
package pullrequest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/cenkalti/backoff/v5"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/forge/markup"
	"agentrun.dev/agentrun/internal/forge/rest"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// maxTitleRunes leaves room, in the 255 that the forges take, for a draft's prefix.
	maxTitleRunes = 240
	// patience is how long a forge that is down or limiting is tried again.
	patience = 2 * time.Minute
)

// Desk is a run's place on one repository's forge. Its errors are for the agent to read.
type Desk struct {
	Client     forge.Client
	Repository repourl.Repository
	// Ref is what the workspace was cloned at, or empty for the default branch.
	Ref   string
	Known *pb.GetForgeResponse
}

func (d Desk) defuse(text string) string { return markup.Defuse(text, d.Known.GetType(), d.Repository) }

func checkLength(what, text string) error {
	if len(text) > markup.MaxCommentBytes {
		return fmt.Errorf("the %s has %d bytes, and the limit is %d", what, len(text), markup.MaxCommentBytes)
	}
	return nil
}

// Proposal checks the agent's words, and makes them fit to post. It leaves the branches empty.
func (d Desk) Proposal(args tools.OpenPullRequestArgs) (forge.Proposal, error) {
	title, body := d.defuse(strings.Join(strings.Fields(args.Title), " ")), d.defuse(args.Body)
	if title == "" || utf8.RuneCountInString(title) > maxTitleRunes {
		return forge.Proposal{}, fmt.Errorf("the title must have 1 to %d characters", maxTitleRunes)
	}
	if issue := d.Known.GetSubject(); issue != nil && issue.GetBranch() == "" {
		closes := regexp.MustCompile(fmt.Sprintf(`(?i)\b(closes|fixes|resolves) #%d\b`, issue.GetNumber()))
		if !closes.MatchString(body) {
			body = fmt.Sprintf("%s\n\nCloses #%d", strings.TrimSpace(body), issue.GetNumber())
		}
	}
	return forge.Proposal{Title: title, Body: markup.Sign(body, "pull"), Draft: args.Draft}, checkLength("body", body)
}

// Open makes sure that a branch that was just pushed has a pull request, and says what it did.
func (d Desk) Open(ctx context.Context, proposal forge.Proposal) (pull forge.PullRequest, did string, err error) {
	err = persist(ctx, func() (err error) {
		// Someone else's pull request keeps its own title and text.
		if subject := d.Known.GetSubject(); subject.GetBranch() != "" {
			pull, err = d.Client.PullRequest(ctx, subject.GetNumber())
			did = "Pushed to"
			return err
		}
		switch pull, err = d.Client.FindPullRequest(ctx, proposal.Branch); {
		case err == nil:
			pull, err = d.Client.UpdatePullRequest(ctx, pull.Number, proposal)
			did = "Updated"
		case errors.Is(err, forge.ErrNotFound):
			if proposal.Base, err = d.base(ctx); err == nil {
				pull, err = d.Client.CreatePullRequest(ctx, proposal)
			}
			did = "Opened"
		}
		return err
	})
	return pull, did, err
}

// base is the branch that the work began on. A tag or a commit takes no pull request.
func (d Desk) base(ctx context.Context) (string, error) {
	if ref := strings.TrimPrefix(d.Ref, "refs/heads/"); ref != "" {
		if _, err := d.Client.Branch(ctx, ref); !errors.Is(err, forge.ErrNotFound) {
			return ref, err
		}
	}
	access, err := d.Client.Access(ctx)
	return access.DefaultBranch, err
}

// Place returns where the run's comments go: to its open pull request, else to its issue.
func (d Desk) Place() (forge.Ref, bool) {
	subject, pull := d.Known.GetSubject(), d.Known.GetPullRequest()
	if pull != nil && (subject == nil || pull.GetState() == string(forge.PullOpen)) {
		return forge.Ref{Number: pull.GetNumber(), Pull: true}, true
	}
	return forge.Ref{Number: subject.GetNumber(), Pull: subject.GetBranch() != ""}, subject != nil
}

// Comment posts a comment, unless the call with this id has done so already.
func (d Desk) Comment(ctx context.Context, callID string, args tools.CommentArgs) (forge.Ref, error) {
	ref, _ := d.Place()
	text, replyTo := d.defuse(args.Text), strings.TrimSpace(args.ReplyTo)
	switch {
	case strings.TrimSpace(text) == "":
		return ref, errors.New("the comment is empty")
	case replyTo != "" && !ref.Pull:
		return ref, errors.New("there is no open pull request with line comments to reply to: leave reply_to out")
	}
	if err := checkLength("comment", text); err != nil {
		return ref, err
	}
	sum := sha256.Sum256([]byte(d.Known.GetRunId() + "/" + callID))
	signature := []string{"comment", hex.EncodeToString(sum[:12])}
	isThis := func(body string) bool { return slices.Equal(markup.Signature(body), signature) }
	return ref, persist(ctx, func() error {
		events, err := d.Client.Events(ctx, ref)
		switch {
		case err != nil || slices.ContainsFunc(events, func(event forge.Event) bool {
			return isThis(event.Body) || slices.ContainsFunc(event.Lines, func(line forge.LineComment) bool { return isThis(line.Body) })
		}):
			return err
		case replyTo != "":
			return d.Client.Reply(ctx, ref.Number, replyTo, markup.Sign(text, signature...))
		}
		return d.Client.Comment(ctx, ref, markup.Sign(text, signature...))
	})
}

// persist tries again unless the forge has refused. An attempt must first look for what an earlier one did, whose answer may be lost.
func persist(ctx context.Context, attempt func() error) error {
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := attempt()
		refusal, refused := errors.AsType[*rest.Error](err)
		limit, limited := errors.AsType[*forge.RateLimitError](err)
		if refused && refusal.Status < http.StatusInternalServerError || errors.Is(err, forge.ErrNotFound) || errors.Is(err, credential.ErrRefused) ||
			limited && time.Until(limit.Until) > patience {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithMaxElapsedTime(patience))
	return err
}
