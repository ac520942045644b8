package workspace_test

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/workspace"
	"agentrun.dev/agentrun/internal/workspace/changes"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	"agentrun.dev/agentrun/internal/workspace/snapshot"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/gitserver"
)

// gitState prints all that a handoff promises to carry.
const gitState = `git symbolic-ref -q HEAD || :; git rev-parse -q --verify HEAD || :; git status --porcelain -uall; git diff --binary; git diff --cached --binary
git ls-files -z -o --exclude-standard | xargs -0r cksum`

// checkout is a user's clone of a repository that pods can clone too.
type checkout struct {
	*execution
	forge  *gitserver.Repositories
	config *pb.WorkspaceConfig
}

func newCheckout(t *testing.T, script string) *checkout {
	t.Helper()
	forge := gitserver.NewRepositories(t)
	forge.Create("app", map[string]string{"a": "a\n", "b": "b\n", "dir/c": "c\n", ".gitignore": "build/\n.env\n"})
	server := forge.StartHTTPS(gitserver.Loopback, "made-up-token")
	secret := t.TempDir()
	mount(t, secret, map[string]string{"token": "made-up-token", "ca.crt": server.CA})
	c := &checkout{execution: start(t), forge: forge,
		config: &pb.WorkspaceConfig{Repositories: []*pb.Repository{{Url: server.URL("app"), Path: "app", CredentialsDir: secret, Push: []string{"main"}}}}}
	c.sh(`git clone -q -c "http.sslCAInfo=` + secret + `/ca.crt" ` + strings.Replace(server.URL("app"), "//", "//me:made-up-token@", 1) + " .\n" + script)
	return c
}

func (c *checkout) take(standalone bool) *snapshot.Snapshot {
	c.t.Helper()
	taken, err := snapshot.Take(c.t.Context(), snapshot.Options{Dir: c.dir, Standalone: standalone})
	must(c.t, err)
	c.t.Cleanup(func() { must(c.t, taken.Close()) })
	return taken
}

// receive returns an execution of a run that was handed a snapshot, before it is prepared.
func (c *checkout) receive(taken *snapshot.Snapshot) *execution {
	c.t.Helper()
	pod := newExecution(c.t, newBlobs(), c.config)
	pack, err := os.ReadFile(taken.PackFile)
	must(c.t, err)
	taken.PackBlob = pod.blobs.add(pack)
	handoff := &pb.Handoff{Snapshot: taken.Snapshot, WorkspaceChanges: taken.HasChanges()}
	pod.Workspace = workspace.New(workspace.Options{
		Dir: pod.dir, StateDir: pod.state, Config: behindProxy(c.t, c.config, handoff, pod.masker), Blobs: pod.blobs, Handoff: handoff,
	})
	return pod
}

func (c *checkout) handOff() *execution { return c.receive(c.take(false)).prepare("") }

func (e *execution) manifest(id string) *pb.CheckpointManifest {
	manifest := &pb.CheckpointManifest{}
	must(e.t, proto.Unmarshal(e.blobs.data[id], manifest))
	return manifest
}

// changes reads the execution's files as diff and pull do.
func (e *execution) changes() []*changes.Part {
	e.t.Helper()
	manifest := e.manifest(e.checkpoint())
	header, packs := &pb.DownloadResponse_Header{Tree: manifest.GetTree()}, []io.Reader{}
	for _, pack := range manifest.GetPacks() {
		header.Packs, packs = append(header.Packs, pack), append(packs, bytes.NewReader(e.blobs.data[pack.GetBlob()]))
	}
	read, err := changes.Read(e.t.Context(), header, io.MultiReader(packs...))
	must(e.t, err)
	e.t.Cleanup(func() { must(e.t, read.Close()) })
	return read.Parts
}

func (c *checkout) pull(from *execution, doSwitch bool) error {
	git, err := gitcmd.Checkout(c.t.Context(), c.dir)
	must(c.t, err)
	_, err = from.changes()[0].Pull(c.t.Context(), changes.PullOptions{Checkout: git, Branch: "result", Message: "Work", Switch: doSwitch})
	return err
}

func TestAHandoffReproducesTheCheckoutWithoutAlteringIt(t *testing.T) {
	t.Parallel()
	const edits = `echo 1 >>a; git commit -qam unpushed; echo 2 >>a; git add a; echo 3 >>a; rm b; echo n >'né w'; chmod +x dir/c; ln -s a link; printf '\0\1' >bin`
	for _, tt := range []struct {
		rule, script string
		changes      bool
	}{
		{"a clean clone has no changes", ``, false},
		{"unpushed commits and staged, unstaged and untracked changes arrive as such", edits, true},
		{"an unpushed commit alone is a change", `git commit -q --allow-empty -m x`, true},
		{"a new branch keeps its name", `git switch -qc feat/x;` + edits, true},
		{"a detached HEAD stays detached", `git switch -q --detach;` + edits, true},
		{"a file and a folder may swap places", `rm -r dir a; echo f >dir; mkdir a; echo f >a/f`, true},
		{"a file taken out of the index stays on disk", `git rm -q --cached a`, true},
		{"a split index is not written to", `git config core.splitIndex true; git update-index --split-index;` + edits, true},
		{"without a remote the whole history goes", `git remote remove origin;` + edits, true},
		{"a clean repository without a remote has no changes", `git remote remove origin`, false},
		{"a remote on this machine counts as none", `git remote set-url origin /nowhere;` + edits, true},
		{"a repository without a commit works", `rm -rf .git; git init -q -b trunk; git add a`, true},
		{"a remote that has moved on is no obstacle", `git commit -q --allow-empty -m x; git push -q origin HEAD:main; git reset -q --hard HEAD^
			git update-ref refs/remotes/origin/main HEAD; git reflog expire --expire=now --all; git gc -q --prune=now`, false},
		{"a base that the remote has lost is uploaded", `git switch -qc x; echo x >x; git add x; git commit -qm x; git push -qu origin x
			git push -q origin :x; git update-ref refs/remotes/origin/x HEAD`, true},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			t.Parallel()
			user := newCheckout(t, tt.script)
			want := user.sh(gitState)
			before := user.files()
			taken := user.take(false)
			wantSameFiles(t, user.files(), before)
			if taken.HasChanges() != tt.changes || strings.Contains(taken.GetCloneUrl(), "made-up-token") {
				t.Errorf("HasChanges is %t, and the URL %q", taken.HasChanges(), taken.GetCloneUrl())
			}
			pod := user.receive(taken).prepare("")
			show := `cd "` + pod.SnapshotDir() + `"; ` + gitState
			pod.wantOutput(show, want)
			if untouched := pod.manifest(pod.checkpoint()).GetUntouched(); untouched == tt.changes {
				t.Errorf("the checkpoint's Untouched is %t", untouched)
			}
		})
	}
}

func TestASnapshotGrowsWithTheChangesAndNotWithTheRepository(t *testing.T) {
	t.Parallel()
	user := newCheckout(t, `head -c 2000000 /dev/urandom | base64 >big; git add big; git commit -qm big; git push -q; echo edit >>big`)
	if thin, whole := user.take(false).PackBytes, user.take(true).PackBytes; thin > 4<<10 || whole < 2_000_000 {
		t.Errorf("the pack has %d bytes, and %d when it stands alone", thin, whole)
	}
}

func TestASnapshotLeavesOutCredentialsAndKnowsTheirValues(t *testing.T) {
	t.Parallel()
	user := newCheckout(t, `mkdir build; echo x >build/out; echo export KEY=ignored-value-1 >.env; echo 'password: untracked-value-2' >dir/secrets.yaml
		echo KEY=added-on-purpose >ci.env; git add ci.env; git init -q nested; echo x >nested/x`)
	taken := user.take(false)
	got := strings.Join([]string{strings.Join(taken.LeftOut.Credentials, " "), strings.Join(taken.LeftOut.Ignored, " "),
		strings.Join(taken.LeftOut.Repositories, " "), strings.Join(taken.Secrets, " ")}, "; ")
	if want := "dir/secrets.yaml; .env build/; nested/; untracked-value-2 ignored-value-1"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	user.receive(taken).prepare("").wantOutput(`cd app; git status --porcelain --ignored; git cat-file --batch-all-objects --batch | grep -ac value- || :`, "A  ci.env\n0")
}

func TestABaseThatTheRemoteLosesAfterTheHandoffIsNamed(t *testing.T) {
	t.Parallel()
	user := newCheckout(t, `git commit -q --allow-empty -m x; git push -q; echo 1 >>a`)
	taken := user.take(false)
	user.forge.Git("app", "update-ref", "refs/heads/main", "main^")
	user.forge.Git("app", "gc", "--quiet", "--prune=now")
	wantReason(t, user.receive(taken).Prepare(t.Context(), "", nil), workspace.ReasonSnapshotFailed, "which the remote", "lacks", "--standalone")
}

func TestACheckoutThatTheRunDoesNotNameIsItsWholeWorkspace(t *testing.T) {
	t.Parallel()
	user := newCheckout(t, `git remote remove origin; echo 1 >>a`)
	user.config = nil
	user.handOff().next().wantOutput(gitState, user.sh(gitState))
}

func TestCheckpointsAreUntouchedUntilAFileOutsideGitChanges(t *testing.T) {
	t.Parallel()
	pod := newExecution(t, newBlobs(), newCheckout(t, "").config).prepare("")
	for _, step := range []struct {
		script string
		want   bool
	}{{`:`, true}, {`cd app; git status; git branch x; mkdir build; echo x >build/x`, true}, {`echo z >app/a`, false}, {`:`, false}} {
		pod.sh(step.script)
		if got := pod.manifest(pod.checkpoint()).GetUntouched(); got != step.want {
			t.Errorf("after %q, Untouched is %t", step.script, got)
		}
		pod = pod.next()
	}
}

func TestADiffHoldsWhatTheRunChangedAndNothingElse(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct{ rule, before, run, want string }{
		{"what was handed off is no change", `echo 1 >>a; echo n >n`, `:`, ""},
		{"commits and uncommitted files count alike", `echo 1 >>a`, `echo 2 >>b; git commit -qam x; git push -q; echo n >né; rm dir/c`, "M\tb\nD\tdir/c\nA\tné\n"},
		{"line endings follow .gitattributes", `echo '* text eol=crlf' >.gitattributes`, `rm a b; git checkout -q a b; echo 1 >>b`, "M\tb\n"},
		{"several parts are told apart by their paths", ``, `echo 1 >>a; echo x >../loose`, "A\tloose\nM\tapp/a\n"},
		{"the run's git settings are not obeyed", ``, `echo 1 >>a; git config diff.external false; git config core.fsmonitor false
			git config filter.x.clean false; git config filter.x.required true; echo 'a filter=x' >.gitattributes`, "A\t.gitattributes\nM\ta\n"},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			t.Parallel()
			pod := newCheckout(t, tt.before).handOff()
			pod.sh("cd app; " + tt.run)
			var got strings.Builder
			must(t, changes.Diff(t.Context(), pod.changes(), &got, "--name-status"))
			if got.String() != tt.want {
				t.Errorf("got %q, want %q", got.String(), tt.want)
			}
		})
	}
}

func TestAPullNeverOverwritesLocalWork(t *testing.T) {
	t.Parallel()
	for _, tt := range []struct {
		rule, meanwhile   string
		switches, refused bool
	}{
		{"without a switch, no file changes", `echo mine >>a`, false, false},
		{"a switch replaces what was handed off", ``, true, false},
		{"a switch keeps edits of other files", `echo mine >>dir/c`, true, false},
		{"a switch from a clean checkout works", `git stash -qu`, true, false},
		{"a file edited since is not replaced", `echo mine >>a`, true, true},
		{"a change staged since is not dropped", `echo mine >>a; git add a`, true, true},
		{"an untracked file is not replaced", `echo mine >added`, true, true},
		{"an ignored file is not replaced", `echo mine >.env`, true, true},
		{"a branch with the user's commits is not moved", `git branch result $(git commit-tree -m mine HEAD^{tree})`, false, true},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			t.Parallel()
			user := newCheckout(t, `echo staged >>a; git add a; echo unstaged >>b; echo new >new`)
			pod := user.handOff()
			pod.sh(`cd app; echo run >.env; git add -f .env; git commit -qm 'By the run'; echo run >>a; echo run >>new; echo run >added`)
			user.sh(tt.meanwhile)
			before := user.sh(gitState)
			err := user.pull(pod, tt.switches)
			if tt.refused != errors.Is(err, changes.ErrLocalWork) || !tt.refused && err != nil {
				t.Fatalf("the pull's error is %v", err)
			}
			if tt.refused || !tt.switches {
				user.wantOutput(gitState, before)
			} else {
				user.wantOutput(`git branch --show-current; cat a new added; git status --porcelain -- . ':!dir'`, "result\na\nstaged\nrun\nnew\nrun\nrun")
			}
			if !tt.refused {
				user.wantOutput(`git log -2 --format=%s result; git show result:b`, "Work\nBy the run\nb\nunstaged")
			}
		})
	}
}

func TestAPullCanBeRepeatedAsTheRunGoesOn(t *testing.T) {
	t.Parallel()
	user := newCheckout(t, "")
	pod := user.handOff()
	for _, text := range []string{"first", "second", "second"} {
		pod.sh("echo " + text + " >app/a")
		must(t, user.pull(pod, text == "first"))
		user.wantOutput(`cat a; git status --porcelain; git rev-list --count HEAD`, text+"\n2")
	}
}
