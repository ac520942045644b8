package gitproxy

import (
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	commit = "echo $$ >>work; git add .; git commit -qm work; "
	// Git sends a push of this size in another way.
	largeCommit = "head -c 2000000 /dev/urandom >large; " + commit
)

func TestARunPushesOnlyItsOwnAndItsDescendantsBranches(t *testing.T) {
	forEachTransport(t, func(t *testing.T, f *forge) {
		a := f.clone(t, &pb.Repository{})
		a.succeeds(largeCommit + "git tag v1")
		for _, refspec := range []string{"HEAD:main", "HEAD:agentrun/fix-2", "HEAD:agentrun/fix/x", "v1", "HEAD:refs/for/main", ":main"} {
			a.fails("git push origin "+refspec, "[remote rejected]", "this run pushes to agentrun/fix", "`push` in workspace.repositories")
		}
		a.fails("git push origin HEAD:agentrun/fix HEAD:main", "another ref of this push is refused")
		f.Git("team/app", "config", "receive.advertisePushOptions", "true")
		a.fails("git push -o merge_request.create origin HEAD:agentrun/fix", "[remote rejected]", "push options")
		want(t, "the refs", f.refs(), "main")
		want(t, "main's commits", f.Git("team/app", "rev-list", "--count", "main"), "1")

		a.succeeds("git push origin HEAD:agentrun/fix HEAD:agentrun/fix-child; git commit -q --amend -m again; git push -f origin HEAD:agentrun/fix; git push origin HEAD:agentrun/fix")
		want(t, "the refs", f.refs(), "agentrun/fix agentrun/fix-child main")
		a.succeeds("git push origin :agentrun/fix-child; git fetch; git -c protocol.version=0 fetch")
		want(t, "the refs", f.refs(), "agentrun/fix main")
	})
}

func TestPushAllowsMore(t *testing.T) {
	t.Parallel()
	f := overHTTPS(t)
	a := f.clone(t, &pb.Repository{Push: []string{"release/*", "refs/tags/v*"}})
	a.succeeds(commit + "git tag v1; git tag release/1; git push origin HEAD:refs/heads/release/1/x v1")
	a.fails("git push origin refs/tags/release/1", "[remote rejected]")
	want(t, "the refs", f.refs(), "main release/1/x v1")
}

func TestAPullRequestsBranchMayBePushedUnlessItIsTheDefault(t *testing.T) {
	forEachTransport(t, func(t *testing.T, f *forge) {
		f.clone(t, &pb.Repository{PullRequestBranch: "feature"}).succeeds(commit + "git push origin HEAD:feature")
		f.clone(t, &pb.Repository{PullRequestBranch: "main"}).fails(commit+"git push", "[remote rejected]", "to allow main too")
	})
}

func withApprovals(options *Options) { options.Approvals = &Approvals{} }

func TestAnApprovalAllowsThatVeryPushInThatTurn(t *testing.T) {
	forEachTransport(t, func(t *testing.T, f *forge) {
		const push = "git push origin HEAD:agentrun/fix"
		a := f.clone(t, &pb.Repository{}, withApprovals)
		approvals := a.proxy.options.Approvals
		a.fails(largeCommit+push, "[remote rejected]", "only during the agent's turn")

		approvals.BeginTurn(nil)
		a.fails("git push origin HEAD:main", "this run pushes to")
		if approvals.Wanted() {
			t.Error("a user is asked about a push that is refused anyway")
		}
		a.fails(push, "[remote rejected]", Asked)
		a.fails("git commit -q --allow-empty -m 'Zoë \u202e'; "+push, Asked)
		request := approvals.TakeRequest()
		ids := strings.Fields(a.succeeds("git log --abbrev=12 --format=%h"))
		want(t, "the request", request.GetText(), "push agentrun/fix to "+f.url("team/app")+": creates it at "+ids[0]+
			"\n  "+ids[0]+` "Zoë \u202e"`+"\n  "+ids[1]+` "work"`+"\n  with all that leads to "+ids[2]+", which is not shown")

		approvals.BeginTurn(request)
		a.fails("git push origin HEAD~:refs/heads/agentrun/fix", Asked)
		a.fails("git push origin HEAD:agentrun/fix-child", Asked)
		want(t, "the refs", f.refs(), "main")
		approvals.TakeRequest()
		a.succeeds(push)
		for script, phrase := range map[string]string{
			commit + push: "advances it from " + ids[0], "git push origin :agentrun/fix": "DELETES it", "git push -f origin main~2:agentrun/fix": "MAY DISCARD",
		} {
			a.succeeds("git reset -q --hard " + ids[0])
			a.fails(script, Asked)
			wantPhrases(t, approvals.TakeRequest().GetText(), phrase)
		}
		approvals.EndTurn()
		f.Git("team/app", "branch", "-D", "agentrun/fix")
		a.fails("git push origin "+ids[0]+":refs/heads/agentrun/fix", "[remote rejected]")
	})
}

func TestAUserSeesCommitsThatTravelAsDeltas(t *testing.T) {
	t.Parallel()
	a := overHTTPS(t).clone(t, &pb.Repository{}, withApprovals)
	approvals := a.proxy.options.Approvals
	approvals.BeginTurn(nil)
	a.fails(`for i in $(seq 25); do git commit -q --allow-empty -m "step $i" -m "$(seq 300)"; done; git push origin HEAD:agentrun/fix`, Asked)
	wantPhrases(t, approvals.TakeRequest().GetText(), `"step 25"`, `"step 6"`, "and 5 more", "leads to "+a.succeeds("git rev-parse --short=12 origin/main"))
}

func TestAPullRequestNeedsApprovalToo(t *testing.T) {
	var approvals Approvals
	use := &pb.ToolUse{Name: "open_pull_request", Arguments: `{"title": "A"}`}
	approvals.BeginTurn(nil)
	want(t, "before approval", approvals.CheckPullRequest(use), Asked)
	approvals.BeginTurn(approvals.TakeRequest())
	want(t, "after approval", approvals.CheckPullRequest(use), "")
	want(t, "another one", approvals.CheckPullRequest(&pb.ToolUse{Name: use.GetName(), Arguments: `{"title": "B"}`}), Asked)
}
