package trigger

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/trigger/conversation"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// overlap is how much of the past each poll lists again, for changes that the forge shows late.
	overlap = time.Minute
	// secondLook is when an update is read once more. Another may have followed it within its second, and left the same time.
	secondLook = 2 * time.Second
	// rightsLifetime is how long an answer on the credential's rights is relied on.
	rightsLifetime = time.Hour
	// maxGlancesAfterPush is how many pull requests one poll checks for conflicts with a base that has moved.
	maxGlancesAfterPush = 10
	// maxStartingTime is how long one pass spends on issues without a run. Hundreds of them would else
	// keep the trigger from being ready, and the runs that it has from their news.
	maxStartingTime = 5 * time.Second
)

// watch knows where there may be news for one version of a trigger. A new one finds the same by reading more.
type watch struct {
	*poller
	trigger *pb.ForgeTrigger

	access   forge.Access
	accessAt time.Time
	// readThrough is the time up to which all is dealt with, and listedThrough the latest that a poll has listed.
	readThrough, listedThrough time.Time
	// closedBefore is a time before which the forge can show no further change, so that no poll need list that past again.
	closedBefore time.Time
	// labelsListed is set once the issues that had the label already have been looked for.
	labelsListed bool
	// deferred is set once a run was not started because the trigger is suspended.
	deferred bool
	polls    int
	// startingTime is maxStartingTime, and postponed is set if the latest pass left issues for the next.
	startingTime time.Duration
	postponed    bool

	// updates holds the latest update of each issue that a poll has listed.
	updates map[forge.Ref]*update
	// visits says when to look at an issue again, and failed where to try again at the next poll.
	visits map[forge.Ref]time.Time
	failed map[forge.Ref]bool
	pulls  map[int64]*pullMemory
	// bases holds the heads of the branches that open pull requests go into.
	bases map[string]string
	// runs are those of this pass, by their issues and their pull requests.
	runs map[forge.Ref]*pb.FollowedRun
}

type update struct {
	at, listedAt time.Time
	// final is set once it has been read late enough to be sure of.
	final bool
}

type pullMemory struct {
	base, fingerprint string
	// since is when the fingerprint was first seen, and readAt when last.
	since, readAt time.Time
	baseMoved     bool
}

func newWatch(p *poller, trigger *pb.GetTriggerResponse) *watch {
	through := time.Unix(trigger.GetReadThrough(), 0)
	return &watch{
		poller: p, trigger: trigger.GetForge(), readThrough: through, listedThrough: through, startingTime: maxStartingTime,
		updates: map[forge.Ref]*update{}, visits: map[forge.Ref]time.Time{}, failed: map[forge.Ref]bool{}, pulls: map[int64]*pullMemory{}, bases: map[string]string{},
	}
}

// home is where a run's state is shown.
func home(run *pb.FollowedRun) forge.Ref {
	if subject := run.GetSubject(); subject != nil {
		return forge.Ref{Number: subject.GetNumber(), Pull: subject.GetBranch() != ""}
	}
	return pullRef(run)
}

func pullRef(run *pb.FollowedRun) forge.Ref {
	return forge.Ref{Number: run.GetPullRequest().GetNumber(), Pull: true}
}

func (w *watch) nextVisit() (next time.Time) {
	for _, at := range w.visits {
		next = earlier(at, next)
	}
	return next
}

// pass deals with all that is due. A poll also asks the forge for news, as does a webhook.
func (w *watch) pass(ctx context.Context, runs []*pb.FollowedRun, polls, hooked bool) error {
	// due holds the conversations to look at. For those that are false, a glance at the pull request comes first.
	due, began := w.setRuns(runs), time.Now()
	for ref, at := range w.visits {
		if !time.Now().Before(at) {
			due[ref] = due[ref] || !w.isOpen(ref)
			delete(w.visits, ref)
		}
	}
	err := w.checkAccess(ctx)
	var listed []*update
	if err == nil && (polls || hooked) {
		for ref := range w.failed {
			due[ref] = true
		}
		clear(w.failed)
		listed, err = w.findUpdates(ctx, due)
	}
	if err == nil && polls {
		err = w.sweep(ctx, due)
	}
	if err != nil {
		// A rate limit says nothing of the credential, and asking would prolong it.
		if _, limited := errors.AsType[*forge.RateLimitError](err); !limited {
			w.accessAt = time.Time{}
		}
		for ref := range due {
			w.failed[ref] = true
		}
		return err
	}

	err = w.visitAll(ctx, due)
	if polls || hooked {
		w.advance(listed, began)
	}
	return err
}

func (w *watch) isOpen(ref forge.Ref) bool { return conversation.Open(w.runs[ref]) }

// setRuns returns the conversations whose runs have changed, or are gone.
func (w *watch) setRuns(runs []*pb.FollowedRun) map[forge.Ref]bool {
	before, due := w.runs, map[forge.Ref]bool{}
	w.runs = map[forge.Ref]*pb.FollowedRun{}
	for _, run := range runs {
		if run.GetPullRequest() != nil {
			w.runs[pullRef(run)] = run
		}
	}
	for _, run := range runs {
		w.runs[home(run)] = run
		if conversation.Stale(run) {
			due[home(run)] = true
		}
	}
	for ref, run := range before {
		if w.runs[ref] == nil && ref == home(run) {
			due[ref] = true
		}
	}
	maps.DeleteFunc(w.pulls, func(number int64, _ *pullMemory) bool { return !w.isOpen(forge.Ref{Number: number, Pull: true}) })
	return due
}

func (w *watch) checkAccess(ctx context.Context) (err error) {
	if time.Since(w.accessAt) < rightsLifetime {
		return nil
	}
	if !w.secret.HasToken() {
		return errNoCredential
	}
	if w.access, err = w.forge.Access(ctx); err != nil {
		return err
	}
	if !w.access.CanPush {
		return fmt.Errorf("%w: %s may not push to the repository", forge.ErrForbidden, w.access.Login)
	}
	w.accessAt = time.Now()
	return nil
}

// findUpdates adds to due what the forge says has changed, and the checks that are under way.
func (w *watch) findUpdates(ctx context.Context, due map[forge.Ref]bool) (listed []*update, err error) {
	if !w.labelsListed {
		labelled, err := w.forge.Labelled(ctx, w.trigger.GetLabel())
		if err != nil {
			return nil, err
		}
		for _, issue := range labelled {
			if w.runs[issue.Ref] == nil {
				due[issue.Ref] = true
			}
		}
		w.labelsListed = true
	}
	since := w.listedThrough.Add(-overlap)
	if w.closedBefore.After(since) {
		since = w.closedBefore
	}
	issues, err := w.forge.UpdatedSince(ctx, since)
	if err != nil {
		return nil, err
	}
	maps.DeleteFunc(w.updates, func(_ forge.Ref, known *update) bool { return known.at.Before(since) })
	for _, issue := range issues {
		known := w.updates[issue.Ref]
		if known == nil || !known.at.Equal(issue.UpdatedAt) {
			known = &update{at: issue.UpdatedAt, listedAt: time.Now()}
			w.updates[issue.Ref] = known
		}
		listed = append(listed, known)
		switch run := w.runs[issue.Ref]; {
		case known.final:
		case run != nil:
			due[home(run)] = true
		case issue.Open && (w.trigger.GetMention() != "" || issue.HasLabel(w.trigger.GetLabel())):
			due[issue.Ref] = true
		}
	}
	for _, run := range w.runs {
		if conversation.Unsettled(run) {
			glance(due, run)
		}
	}
	return listed, nil
}

func glance(due map[forge.Ref]bool, run *pb.FollowedRun) {
	if _, already := due[home(run)]; !already {
		due[home(run)] = false
	}
}

// advance notes what a poll has dealt with. What failed or was postponed is remembered, but a new watch must find it by the list.
func (w *watch) advance(listed []*update, readAt time.Time) {
	for _, known := range listed {
		known.final = known.final || readAt.Sub(known.listedAt) >= secondLook
		// The forge's clock had reached known.at by listedAt, whatever it says. So this poll has listed all of that second.
		if next := known.at.Add(time.Second); readAt.Sub(known.listedAt) >= overlap+secondLook && next.After(w.closedBefore) {
			w.closedBefore = next
		}
		if known.at.After(w.listedThrough) {
			w.listedThrough = known.at
		}
	}
	if len(w.failed) == 0 && !w.deferred && !w.postponed {
		w.readThrough = w.listedThrough
	}
}

// sweep adds to due the idle pull requests that may have news which is no update: a conflict, or a check that
// was run again. It takes those whose base has moved, and on every other poll the one that was read longest ago.
func (w *watch) sweep(ctx context.Context, due map[forge.Ref]bool) error {
	var open []*pb.FollowedRun
	heads := map[string]string{}
	for ref, run := range w.runs {
		if ref != pullRef(run) || !conversation.Open(run) {
			continue
		}
		open = append(open, run)
		memory := w.memory(ref.Number)
		base := cmp.Or(memory.base, w.access.DefaultBranch)
		if _, read := heads[base]; !read {
			branch, err := w.forge.Branch(ctx, base)
			if err != nil && !errors.Is(err, forge.ErrNotFound) {
				return err
			}
			heads[base] = branch.Head
		}
		// A base that is new to this watch may have moved while there was none.
		memory.baseMoved = memory.baseMoved || heads[base] != w.bases[base]
	}
	w.bases = heads
	slices.SortFunc(open, func(a, b *pb.FollowedRun) int {
		return w.memory(pullRef(a).Number).readAt.Compare(w.memory(pullRef(b).Number).readAt)
	})
	w.polls++
	room := maxGlancesAfterPush
	for i, run := range open {
		if memory := w.memory(pullRef(run).Number); memory.baseMoved && room > 0 || i == 0 && w.polls%2 == 0 {
			glance(due, run)
			memory.baseMoved = false
			room--
		}
	}
	return nil
}

func (w *watch) memory(pull int64) *pullMemory {
	if w.pulls[pull] == nil {
		w.pulls[pull] = &pullMemory{}
	}
	return w.pulls[pull]
}

// visitAll goes on after a conversation has failed, so that one cannot hold up the others. It returns the first fault.
func (w *watch) visitAll(ctx context.Context, due map[forge.Ref]bool) (fault error) {
	// Those with a run first, since someone waits for an answer. The others queue in the order of their numbers.
	rank := func(ref forge.Ref) int {
		if w.runs[ref] != nil {
			return 0
		}
		return 1
	}
	writers := map[int64]bool{}
	var startsEnd time.Time
	w.postponed = false
	for _, ref := range slices.SortedFunc(maps.Keys(due), func(a, b forge.Ref) int { return cmp.Or(rank(a)-rank(b), cmp.Compare(a.Number, b.Number)) }) {
		if w.failed[ref] {
			continue
		}
		switch now := time.Now(); {
		case w.runs[ref] != nil:
		case startsEnd.IsZero():
			startsEnd = now.Add(w.startingTime)
		case !now.Before(startsEnd):
			w.visits[ref], w.postponed = now, true
			continue
		}
		if err := (&visit{watch: w, ref: ref, writers: writers}).run(ctx, due[ref]); err != nil && ctx.Err() == nil {
			w.Log.Warn("Cannot deal with "+ref.String()+", and will try again", "error", err)
			w.failed[ref] = true
			// A run that changed meanwhile is nobody's fault, and an absent manager could not be told.
			if _, fromGateway := errors.AsType[*connect.Error](err); !fromGateway || connect.CodeOf(err) == connect.CodeFailedPrecondition {
				fault = cmp.Or(fault, fmt.Errorf("%s: %w", ref, err))
			}
		}
	}
	return fault
}
