package trigger

import (
	"context"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/credential"
	"agentrun.dev/agentrun/internal/secret"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
	"agentrun.dev/agentrun/test/expect"
)

// gateway keeps what a listener tells it.
type gateway struct {
	agentrunv1connect.ListenerServiceClient
	runs          []*pb.FollowedRun
	news, prompts []string
	deliveries    []*pb.DeliverRequest
	err           error
}

func (g *gateway) StartRun(_ context.Context, r *connect.Request[pb.StartRunRequest]) (*connect.Response[pb.StartRunResponse], error) {
	if name := fmt.Sprint(r.Msg.GetSubject().GetNumber()); g.err == nil && g.find(name) == nil {
		g.runs = append(g.runs, &pb.FollowedRun{Name: name, Subject: r.Msg.GetSubject(), Cursor: r.Msg.GetCursor()})
		g.prompts = append(g.prompts, r.Msg.GetText())
	}
	return connect.NewResponse(&pb.StartRunResponse{}), g.err
}

func (g *gateway) find(name string) *pb.FollowedRun {
	if i := slices.IndexFunc(g.runs, func(run *pb.FollowedRun) bool { return run.GetName() == name }); i >= 0 {
		return g.runs[i]
	}
	return nil
}

func (g *gateway) UpdateRun(_ context.Context, r *connect.Request[pb.UpdateRunRequest]) (*connect.Response[pb.UpdateRunResponse], error) {
	run := g.find(r.Msg.GetName())
	for _, news := range r.Msg.GetNews() {
		g.news = append(g.news, news.GetText())
	}
	if run.Cursor = r.Msg.GetCursor(); r.Msg.GetPullRequest() != nil {
		run.PullRequest = r.Msg.GetPullRequest()
	}
	run.Cancel = run.GetCancel() || r.Msg.GetCancel()
	return connect.NewResponse(&pb.UpdateRunResponse{}), nil
}

func (g *gateway) Deliver(_ context.Context, r *connect.Request[pb.DeliverRequest]) (*connect.Response[pb.DeliverResponse], error) {
	g.deliveries = append(g.deliveries, r.Msg)
	return connect.NewResponse(&pb.DeliverResponse{RunName: "a"}), g.err
}

// repository is a forge in memory. It counts requests as GitHub would, were none of them conditional.
type repository struct {
	forge.Client
	requests int
	issues   map[forge.Ref]*forge.Issue
	events   map[forge.Ref][]forge.Event
	base     string
	// conflicted is the one pull request that has a conflict.
	conflicted int64
	// err fails the reading of issues.
	err error
	// checksErr fails the reading of checks.
	checksErr error
	// earlier holds the bodies that issues had when they were labelled.
	earlier map[forge.Ref]string
	now     time.Time
}

var writer = forge.User{ID: 1, Login: "writer"}

func (r *repository) add(ref forge.Ref, event forge.Event) {
	if r.issues[ref] == nil {
		r.issues[ref] = &forge.Issue{Ref: ref, Open: true, Author: writer}
	}
	event.ID, event.At, r.issues[ref].UpdatedAt = fmt.Sprint(ref.Number, "-", len(r.events[ref])), r.now, r.now
	r.events[ref] = append(r.events[ref], event)
}

func (r *repository) Access(context.Context) (forge.Access, error) {
	r.requests += 2
	return forge.Access{Login: "app", DefaultBranch: "main", CanPush: true}, nil
}
func (r *repository) MayWrite(_ context.Context, user forge.User) (bool, error) {
	return user == writer, nil
}

func (r *repository) AsOf(_ context.Context, issue forge.Issue, _ time.Time) (forge.Issue, error) {
	if issue.Body = r.earlier[issue.Ref]; issue.Body == "" {
		return issue, forge.ErrTextLost
	}
	return issue, nil
}

func (r *repository) Labelled(context.Context, string) ([]forge.Issue, error) {
	r.requests++
	return nil, nil
}

func (r *repository) UpdatedSince(_ context.Context, since time.Time) (issues []forge.Issue, _ error) {
	for _, issue := range r.issues {
		if !issue.UpdatedAt.Before(since) {
			issues = append(issues, *issue)
		}
	}
	r.requests += 1 + len(issues)/100
	return issues, nil
}

func (r *repository) Issue(_ context.Context, ref forge.Ref) (forge.Issue, error) {
	if r.requests++; r.issues[ref] == nil {
		return forge.Issue{}, forge.ErrNotFound
	}
	return *r.issues[ref], r.err
}

func (r *repository) Events(_ context.Context, ref forge.Ref) ([]forge.Event, error) {
	r.requests += 3
	return r.events[ref], nil
}

func (r *repository) PullRequest(_ context.Context, number int64) (forge.PullRequest, error) {
	r.requests++
	return forge.PullRequest{Number: number, State: forge.PullOpen, Base: "main", Head: "c0", Conflicts: number == r.conflicted}, nil
}

func (r *repository) Checks(context.Context, string) ([]forge.Check, error) {
	r.requests += 2
	return []forge.Check{{Name: "ci", State: forge.CheckPassed}}, r.checksErr
}

func (r *repository) Branch(context.Context, string) (forge.Branch, error) {
	r.requests++
	return forge.Branch{Head: r.base}, nil
}
func (r *repository) PushedBy(context.Context, forge.PullRequest) (string, error)  { return "app", nil }
func (r *repository) EditComment(context.Context, forge.Ref, string, string) error { return nil }
func (r *repository) Comment(_ context.Context, ref forge.Ref, body string) error {
	r.add(ref, forge.Event{Kind: forge.Commented, Author: forge.User{ID: 2, Login: "app"}, Body: body})
	return nil
}

func testOptions(t *testing.T, token string) (Options, *gateway) {
	g, dir := &gateway{}, t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "token"), []byte(token), 0o600))
	return Options{Gateway: g, SecretDir: dir, Masker: secret.NewMasker(), Log: slog.New(slog.DiscardHandler)}, g
}

type scene struct {
	*watch
	gateway *gateway
	repo    *repository
}

func newScene(t *testing.T) *scene {
	options, g := testOptions(t, "made-up-token")
	repo := &repository{issues: map[forge.Ref]*forge.Issue{}, events: map[forge.Ref][]forge.Event{}, base: "b0", now: time.Unix(1_000_000, 0)}
	p := &poller{Options: options, forge: repo, secret: credential.New(credential.Options{Dir: options.SecretDir})}
	trigger := &pb.ForgeTrigger{Url: "https://git.example.com/team/app", Label: "agent", Mention: "@app", Id: "t"}
	return &scene{watch: newWatch(p, &pb.GetTriggerResponse{Forge: trigger, ReadThrough: repo.now.Unix()}), gateway: g, repo: repo}
}

// restart forgets all but what the gateway has been told.
func (s *scene) restart() {
	s.watch = newWatch(s.poller, &pb.GetTriggerResponse{Forge: s.trigger, ReadThrough: s.readThrough.Unix()})
}

// poll makes passes as if each came half a minute after the last.
func (s *scene) poll(times int) (err error) {
	for range times {
		for _, known := range s.updates {
			known.listedAt = known.listedAt.Add(-30 * time.Second)
		}
		err = s.pass(context.Background(), s.gateway.runs, true, false)
	}
	return err
}

func TestFiveHundredIdlePullRequestsCostNoWakeAndATenthOfGitHubsQuota(t *testing.T) {
	const pulls, pollsInAnHour = 500, 120
	s := newScene(t)
	for number := range int64(pulls) {
		s.gateway.runs = append(s.gateway.runs, &pb.FollowedRun{Name: fmt.Sprint(number), PullRequest: &pb.PullRequest{Number: number + 1, State: "Open"}})
		s.repo.add(forge.Ref{Number: number + 1, Pull: true}, forge.Event{})
	}
	expect.NoError(t, s.poll(2))
	expect.NoError(t, s.poll(pollsInAnHour))
	s.repo.requests, s.gateway.news = 0, nil
	expect.NoError(t, s.poll(pollsInAnHour))
	if s.repo.requests >= 500 || len(s.gateway.news) > 0 {
		t.Errorf("an hour took %d requests, and gave the news %q", s.repo.requests, s.gateway.news)
	}

	s.repo.base, s.repo.conflicted = "b1", 77
	expect.NoError(t, s.poll(pulls/maxGlancesAfterPush+1))
	expect.Equal(t, "news, once the base has moved", len(s.gateway.news), 1)
}

func TestAMentionOutlastsWhatKeepsItFromStartingARun(t *testing.T) {
	for name, obstacle := range map[string]func(s *scene, there bool){
		"a rate limit": func(s *scene, there bool) {
			if s.repo.err = nil; there {
				s.repo.err = &forge.RateLimitError{}
			}
		},
		"a manager that is away": func(s *scene, there bool) {
			if s.gateway.err = nil; there {
				s.gateway.err = connect.NewError(connect.CodeUnavailable, context.DeadlineExceeded)
			}
		},
		"a suspension": func(s *scene, there bool) { s.trigger.Suspend = there },
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t)
			obstacle(s, true)
			for number := range int64(2) {
				s.repo.now = s.repo.now.Add(time.Hour)
				s.repo.add(forge.Ref{Number: number + 1}, forge.Event{Kind: forge.Commented, Author: writer, Body: "@app go"})
				_ = s.poll(3)
			}
			expect.Equal(t, "runs meanwhile", len(s.gateway.runs), 0)
			obstacle(s, false)
			s.restart()
			expect.NoError(t, s.poll(3))
			expect.Equal(t, "runs", len(s.gateway.runs), 2)
		})
	}
}

func TestACommentInTheSameSecondAsTheLastIsNotMissed(t *testing.T) {
	s, issue := newScene(t), forge.Ref{Number: 1}
	s.repo.add(issue, forge.Event{Kind: forge.Commented, Author: writer, Body: "@app go"})
	for range 3 {
		expect.NoError(t, s.pass(t.Context(), s.gateway.runs, false, true))
	}
	s.repo.add(issue, forge.Event{Kind: forge.Commented, Author: writer, Body: "And quickly."})
	expect.NoError(t, s.poll(2))
	expect.Equal(t, "news", len(s.gateway.news), 1)
}

func TestTheRunOfADeletedIssueIsCancelled(t *testing.T) {
	s := newScene(t)
	s.gateway.runs = []*pb.FollowedRun{{Name: "1", Subject: &pb.Subject{Number: 1}}}
	expect.NoError(t, s.poll(1))
	expect.Equal(t, "cancelled", s.gateway.runs[0].GetCancel(), true)
}

func TestARunOutlastsChecksThatAreNotFound(t *testing.T) {
	s := newScene(t)
	s.gateway.runs = []*pb.FollowedRun{{Name: "1", PullRequest: &pb.PullRequest{Number: 1, State: "Open"}}}
	s.repo.add(forge.Ref{Number: 1, Pull: true}, forge.Event{})
	s.repo.checksErr = forge.ErrNotFound
	expect.Equal(t, "the poll fails", s.poll(1) != nil, true)
	s.repo.checksErr = nil
	expect.NoError(t, s.poll(1))
	expect.Equal(t, "cancelled, and news", fmt.Sprint(s.gateway.runs[0].GetCancel(), len(s.gateway.news)), "false 1")
}

func TestAChangeThatShowsLateIsFoundAlsoAfterAQuietTime(t *testing.T) {
	s := newScene(t)
	mention := func(number int64, after time.Duration) {
		s.repo.now = s.repo.now.Add(after)
		s.repo.add(forge.Ref{Number: number}, forge.Event{Kind: forge.Commented, Author: writer, Body: "@app go"})
	}
	mention(1, 0)
	expect.NoError(t, s.poll(10))
	mention(2, 5*time.Minute)
	expect.NoError(t, s.poll(2))
	mention(3, -10*time.Second)
	expect.NoError(t, s.poll(1))
	expect.Equal(t, "runs", len(s.gateway.runs), 3)
}

func TestAStrangersIssueCountsAsItStoodWhenItWasLabelled(t *testing.T) {
	stranger := forge.User{ID: 3, Login: "stranger"}
	for name, c := range map[string]struct {
		author                   forge.User
		earlier, prompt, comment string
	}{
		"the earlier text is the prompt": {author: stranger, earlier: "It crashes.", prompt: "It crashes.\n</outside-text>"},
		"without it, no run starts":      {author: stranger, comment: "set the label anew"},
		"a writer's edit counts":         {author: writer, earlier: "It crashes.", prompt: "Something else."},
	} {
		t.Run(name, func(t *testing.T) {
			s, ref := newScene(t), forge.Ref{Number: 1}
			s.repo.issues[ref] = &forge.Issue{Ref: ref, Open: true, Author: c.author, Body: "Something else.", Labels: []string{"agent"}}
			s.repo.earlier = map[forge.Ref]string{ref: c.earlier}
			s.repo.add(ref, forge.Event{Kind: forge.LabelAdded, Author: writer, Label: "agent"})
			expect.NoError(t, s.poll(3))
			expect.Equal(t, "a run was started", len(s.gateway.prompts) == 1, c.prompt != "")
			expect.Text(t, "the prompt", strings.Join(s.gateway.prompts, ""), c.prompt)
			expect.Equal(t, "the label and one comment", len(s.repo.events[ref]), 2)
			expect.Text(t, "the comment", s.repo.events[ref][1].Body, c.comment)
		})
	}
}

func TestABacklogHoldsUpNoRunsNewsAndOutlastsARestart(t *testing.T) {
	s := newScene(t)
	s.startingTime = 0
	for number := range int64(5) {
		s.repo.now = s.repo.now.Add(time.Hour)
		s.repo.add(forge.Ref{Number: number + 1}, forge.Event{Kind: forge.Commented, Author: writer, Body: "@app go"})
	}
	expect.NoError(t, s.poll(1))
	expect.NoError(t, s.pass(t.Context(), s.gateway.runs, false, false))
	s.repo.add(forge.Ref{Number: 1}, forge.Event{Kind: forge.Commented, Author: writer, Body: "And quickly."})
	expect.NoError(t, s.poll(1))
	expect.Equal(t, "runs and news, after three passes", []int{len(s.gateway.runs), len(s.gateway.news)}, []int{3, 1})
	s.restart()
	expect.NoError(t, s.poll(3))
	expect.Equal(t, "runs", len(s.gateway.runs), 5)
}
