package trigger

import (
	"cmp"
	"context"
	"errors"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/internal/trigger/conversation"
)

// maxLogs is how many failed checks' logs one report reads.
const maxLogs = 4

// visit is one look at one conversation: it gathers the facts, asks package conversation, and acts.
type visit struct {
	*watch
	ref forge.Ref
	// writers holds the answers of MayWrite during this pass, by user.
	writers map[int64]bool
	facts   conversation.Facts
	// missing is set if the forge did not find the issue or the pull request itself.
	missing bool
}

// run reads only the pull request at first, unless thorough is set.
func (v *visit) run(ctx context.Context, thorough bool) error {
	v.facts = conversation.Facts{Trigger: v.trigger, Self: v.access.Login, Run: v.runs[v.ref], Writers: map[string]bool{}}
	plan, err := v.decide(ctx, thorough)
	// Any other part may be missing for a moment, which must not cancel a run.
	if v.missing || v.facts.Run == nil && errors.Is(err, forge.ErrNotFound) {
		// A credential that has lost the repository finds nothing either.
		if _, err = v.forge.Access(ctx); err == nil && v.facts.Run != nil {
			plan.Update = conversation.Abandon(v.facts.Run)
		}
	}
	if err != nil {
		return err
	}
	v.deferred = v.deferred || plan.Deferred
	if plan.RevisitIn > 0 {
		v.visits[v.ref] = time.Now().Add(plan.RevisitIn)
	}
	return v.act(ctx, plan)
}

func (v *visit) decide(ctx context.Context, thorough bool) (plan conversation.Plan, err error) {
	if err := v.readPull(ctx); err != nil {
		return plan, err
	}
	if !thorough && v.facts.Run != nil {
		if plan = conversation.Decide(v.facts); plan.Update == nil {
			return plan, nil
		}
	}
	if err := v.readThreads(ctx); err != nil {
		return conversation.Plan{}, err
	}
	if plan = conversation.Decide(v.facts); plan.Start == nil && len(plan.Update.GetNews()) == 0 {
		return plan, nil
	}
	if err := v.readDetails(ctx, plan); err != nil {
		return conversation.Plan{}, err
	}
	return conversation.Decide(v.facts), nil
}

func (v *visit) readPull(ctx context.Context) error {
	number := v.facts.Run.GetPullRequest().GetNumber()
	if v.ref.Pull {
		number = cmp.Or(number, v.ref.Number)
	}
	if number == 0 {
		return nil
	}
	found, err := v.forge.PullRequest(ctx, number)
	if err != nil {
		v.missing = errors.Is(err, forge.ErrNotFound)
		return err
	}
	pull := &conversation.Pull{PullRequest: found}
	v.facts.Pull = pull
	// A worker may have died between opening a pull request and recording it.
	for _, run := range v.runs {
		if v.facts.Run == nil && !pull.FromFork && pull.Branch == workerenv.OwnBranch(run.GetName()) && pull.Number > run.GetPullRequest().GetNumber() {
			v.facts.Run, v.ref = run, home(run)
		}
	}
	if pull.State != forge.PullOpen || v.facts.Run == nil {
		return nil
	}
	if pull.Checks, err = v.forge.Checks(ctx, pull.Head); err != nil {
		return err
	}
	memory, now := v.memory(number), time.Now()
	if fingerprint := pull.Fingerprint(); fingerprint != memory.fingerprint {
		memory.fingerprint, memory.since = fingerprint, now
	}
	memory.base, memory.readAt, pull.Steady = pull.Base, now, now.Sub(memory.since)
	return nil
}

func (v *visit) readThreads(ctx context.Context) error {
	refs := []forge.Ref{v.ref}
	if pull := v.facts.Pull; pull != nil && v.ref != (forge.Ref{Number: pull.Number, Pull: true}) {
		refs = append(refs, forge.Ref{Number: pull.Number, Pull: true})
	}
	for _, ref := range refs {
		issue, err := v.forge.Issue(ctx, ref)
		if err != nil {
			v.missing = errors.Is(err, forge.ErrNotFound)
			return err
		}
		events, err := v.forge.Events(ctx, ref)
		if err != nil {
			return err
		}
		v.facts.Threads = append(v.facts.Threads, conversation.Thread{Issue: issue, Events: events})
	}
	for _, user := range conversation.Speakers(v.facts) {
		if _, asked := v.writers[user.ID]; !asked {
			may, err := v.forge.MayWrite(ctx, user)
			if err != nil {
				return err
			}
			v.writers[user.ID] = may
		}
		v.facts.Writers[user.Login] = v.writers[user.ID]
	}
	return nil
}

// readDetails reads what only a plan that starts or tells a run needs.
func (v *visit) readDetails(ctx context.Context, plan conversation.Plan) (err error) {
	pull := v.facts.Pull
	if plan.ByStranger {
		home := &v.facts.Threads[0]
		switch then, err := v.forge.AsOf(ctx, home.Issue, plan.Request.At); {
		case errors.Is(err, forge.ErrTextLost):
			v.facts.TextLost = true
		case err != nil:
			return err
		default:
			home.Issue = then
		}
	}
	if pull == nil {
		return nil
	}
	if plan.Start != nil {
		branch, err := v.forge.Branch(ctx, pull.Branch)
		if err != nil {
			return err
		}
		pull.Protected = branch.Protected || pull.Branch == v.access.DefaultBranch
		if pull.Checks, err = v.forge.Checks(ctx, pull.Head); err != nil {
			return err
		}
	} else if plan.NewHead {
		if pull.PushedBy, err = v.forge.PushedBy(ctx, pull.PullRequest); err != nil {
			return err
		}
	}
	if plan.Start == nil && !plan.TellsChecks {
		return nil
	}
	failed := pull.Failed()
	pull.Logs = map[string]string{}
	for _, check := range failed[:min(len(failed), maxLogs)] {
		// The result is worth telling without its log.
		if pull.Logs[check.Name], err = v.forge.LogTail(ctx, check); err != nil {
			v.Log.Warn("Cannot read a check's log", "check", check.Name, "error", err)
		}
	}
	return nil
}

func (v *visit) act(ctx context.Context, plan conversation.Plan) (err error) {
	for _, post := range plan.Posts {
		if body := v.Masker.Mask(post.Body); post.Replaces == "" {
			err = v.forge.Comment(ctx, post.Ref, body)
		} else {
			err = v.forge.EditComment(ctx, post.Ref, post.Replaces, body)
		}
		if err != nil {
			return err
		}
	}
	if start := plan.Start; start != nil {
		start.Text = v.Masker.Mask(start.GetText())
		if _, err = call(ctx, v.Gateway.StartRun, start); err == nil {
			v.Log.Info("Started a run for "+v.ref.String(), "user", start.GetUser())
		}
	}
	if update := plan.Update; update != nil {
		for _, news := range update.GetNews() {
			news.Text = v.Masker.Mask(news.GetText())
		}
		_, err = call(ctx, v.Gateway.UpdateRun, update)
	}
	return err
}
