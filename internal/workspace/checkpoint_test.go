package workspace_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const diverge = newRepo + `git checkout -qb topic; echo topic >b; git commit -qam topic; git checkout -q main; echo main >b; git commit -qam main
`

func TestANewExecutionGetsBackTheFiles(t *testing.T) {
	t.Parallel()
	tests := []struct {
		name string
		// A checkpoint follows each step.
		steps []string
		// lost is what must not come back, and then must succeed afterwards.
		lost []string
		then string
	}{
		{name: "files outside any repository, whatever a .gitignore says", steps: []string{`mkdir -p a/b; echo x >a/b/c; echo '*' >.gitignore`}},
		{name: "binaries, empty files and empty directories", steps: []string{`head -c 300000 /dev/urandom >bin; : >empty; mkdir -p void/er`}},
		{name: "permissions, and changes to them alone", steps: []string{
			`mkdir d ro; touch x key d/f ro/f; chmod 755 x; chmod 600 key; chmod 700 d; chmod 555 ro`, `chmod 644 x; chmod 400 key; chmod 750 d`,
		}},
		{name: "links, wherever they point", steps: []string{`ln -s /etc abs; ln -s ../.. up; ln -s gone dangling; ln -s . loop`, `ln -sfn other abs`}},
		{name: "deletions, down to an empty workspace", steps: []string{`mkdir d; touch a d/b`, `rm d/b`, `rm -r a d`}},
		{name: "a file that became a directory, and the reverse", steps: []string{`mkdir d; touch f d/x`, `rm -r d f; mkdir f; touch d f/x`, `rm -r f; ln -s d f`}},
		{name: "directories that swapped names", steps: []string{`mkdir a b; echo 1 >a/f; echo 2 >b/f`, `mv a c; mv b a; mv c b`}},
		{name: "an edit that keeps the size and the time", steps: []string{`echo 1 >f; touch -t 200001010000 f`, `echo 2 >f; touch -t 200001010000 f`}},
		{name: "odd names", steps: []string{newRepo + `touch -- -rf ' ' '"q"' 'back\slash' "$(printf 'new\nline')" "$(printf 'caf\351')" "$(printf 'a\tb')" \
			':(top)x' '*' % %%x %600%x %755% .GIT git~1 $(printf '%0255d' 0); mkdir %d .github; touch %d/% .github/x; ln -s a .gitmodules`, `cd app; rm ./*line %`}},
		{name: "branches, unpushed commits, the stash and staged changes", then: `cd app; git fsck; git log topic; git stash show; git diff --cached | grep staged`, steps: []string{
			diverge, `cd app; echo stashed >a; git stash -q; echo staged >a; git add a; echo unstaged >a`,
		}},
		{name: "a merge left half done", steps: []string{diverge + `! git merge topic`}, then: `cd app; git commit -qam merged; git rev-parse HEAD^2`},
		{name: "a rebase left half done", steps: []string{diverge + `! git rebase topic`}, then: `cd app; git add b; GIT_EDITOR=true git rebase --continue`},
		{name: "a repository that git has repacked", steps: []string{diverge, `cd app; git gc -q`}, then: `git -C app fsck`},
		{name: "nested repositories, each under its own rules", lost: []string{"app/x.log", "app/app/x.tmp"}, steps: []string{
			newRepo + `echo '*.log' >.gitignore; touch x.log x.tmp;` + newRepo + `echo '*.tmp' >.gitignore; touch x.log x.tmp`,
		}},
		{name: "a submodule with work of its own", lost: []string{"app/lib/out"}, then: `git -C app/lib log --oneline | grep inner`, steps: []string{
			newRepo + `git clone -q . ../lib; git -c protocol.file.allow=always submodule -q add ../lib; cd lib; touch out; git commit -q --allow-empty -m inner`,
			`echo out >>app/.git/modules/lib/info/exclude`,
		}},
		{name: "not what git ignores, unless it is tracked", lost: []string{"app/x.o", "app/out/junk", "app/cache"}, steps: []string{
			newRepo + `printf '*.o\n!keep.o\nout/\ncache/\n' >.gitignore; mkdir -p out/deep cache; touch x.o keep.o out/junk out/deep/f cache/f; git add -f out/deep/f`,
		}},
		{name: "an ignored file once it is added", steps: []string{newRepo + `echo '*.o' >.gitignore; touch x.o`, `cd app; git add -f x.o`}},
		{name: "not an ignored file once it is no longer tracked", lost: []string{"app/b"}, steps: []string{newRepo + `echo b >.gitignore`, `cd app; git rm -q --cached b`}},
		{name: "a file once its rule is gone", steps: []string{newRepo + `mkdir d; touch d/x.o; echo '*.o' >.gitignore`, `: >app/.gitignore`}},
		{name: "not a file once a rule covers it", lost: []string{"app/d/x.o"}, steps: []string{newRepo + `mkdir d; touch d/x.o`, `echo '*.o' >app/.gitignore`}},
		{name: "everything once the repository is gone", steps: []string{newRepo + `echo '*.o' >.gitignore; touch x.o`, `rm -rf app/.git`}},
		{name: "everything in a repository that git cannot read", steps: []string{newRepo + `echo '*.o' >.gitignore; touch x.o; echo '[' >.git/config`}},
		{name: "not git's locks, which would block it", lost: []string{"app/.git/index.lock"}, steps: []string{newRepo + `touch .git/index.lock yarn.lock`}, then: `git -C app add .`},
		{name: "not pipes", lost: []string{"pipe"}, steps: []string{`mkfifo pipe; touch f`}},
		{name: "the very bytes, whatever the agent's attributes and hooks", then: `test ! -e app/ran`, steps: []string{newRepo + `
			printf '* text eol=lf ident filter=spy\n' >.gitattributes; printf 'a\r\nb\n$Id: x $' >mixed; echo '*.o' >.gitignore; touch x.o; git add -f x.o; rm mixed
			printf '#!/bin/sh\ntouch ran\n' >.git/spy; chmod +x .git/spy; cp .git/spy .git/hooks/post-index-change; cp .git/spy .git/hooks/reference-transaction
			for key in filter.spy.clean filter.spy.smudge core.fsmonitor; do git config $key .git/spy; done; git config core.autocrlf true; printf 'a\r\nb\n$Id: x $' >mixed`,
		}},
	}
	for _, test := range tests {
		t.Run(test.name, func(t *testing.T) {
			t.Parallel()
			first := start(t)
			var before map[string]string
			for _, step := range test.steps {
				first.sh(step)
				before = first.files()
				first.checkpoint()
			}
			wantSameFiles(t, first.files(), before)
			second := first.next()
			wantSameFiles(t, second.files(), without(before, test.lost...))
			if got, want := second.checkpoint(), first.checkpoint(); got != want {
				t.Errorf("the restored files have the checkpoint %s, want %s still", got, want)
			}
			second.sh(test.then)
		})
	}
}

func TestWithoutChangesNoProcessRuns(t *testing.T) {
	filled := start(t)
	filled.sh(newRepo + `echo '*.o' >.gitignore; touch x.o; git gc -q`)
	id := filled.checkpoint()
	restored := filled.next()
	filled.sh(`echo more >app/x.o; touch app/.git/objects/pack/*.pack`)
	puts := filled.blobs.puts

	t.Setenv("PATH", "")
	if empty := start(t); empty.checkpoint() != "" || empty.blobs.puts > 0 {
		t.Error("a workspace that has always been empty has a checkpoint")
	}
	if filled.checkpoint() != id || restored.checkpoint() != id || filled.blobs.puts != puts {
		t.Error("a checkpoint without changes stored something")
	}
}

func TestRewritingTheSameBytesStoresNothing(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.sh(`echo same >f`)
	id, puts := e.checkpoint(), e.blobs.puts
	e.sh(`rm f; echo same >f`)
	if e.checkpoint() != id || e.blobs.puts != puts {
		t.Error("it stored a new checkpoint")
	}
}

func TestAnImageWithoutGitIsToldSo(t *testing.T) {
	e := start(t)
	e.sh(`touch f`)
	t.Setenv("PATH", "")
	_, err := e.Checkpoint(t.Context())
	wantReason(t, err, workspace.ReasonGitMissing, "git")
}

func TestALongHistoryStaysCheapToStoreAndToRestore(t *testing.T) {
	t.Parallel()
	const repositoryBytes = 500_000
	parent := start(t)
	parent.sh(fmt.Sprintf(`head -c %d /dev/urandom >large`, repositoryBytes))
	child := parent.next()
	previous := child.checkpoint()
	stored := child.blobs.putBytes
	// No pause between them, so that some fall into one tick of the file system's clock.
	for i := range 110 {
		must(t, os.WriteFile(filepath.Join(child.dir, "counter"), fmt.Appendf(nil, "%03d", i), 0o644))
		id := child.checkpoint()
		if id == previous {
			t.Fatalf("edit %d was missed", i)
		}
		previous = id
	}
	if added := child.blobs.putBytes - stored; added > repositoryBytes/2 {
		t.Errorf("small edits uploaded %d bytes", added)
	}
	gets := child.blobs.gets
	wantSameFiles(t, child.next().files(), child.files())
	if gets = child.blobs.gets - gets; gets > 17 {
		t.Errorf("a restore fetched %d blobs", gets)
	}
	if packs, _ := filepath.Glob(child.state + "/*/objects/pack/*.pack"); len(packs) > 100 {
		t.Errorf("%d packs have piled up", len(packs))
	}
}

func TestARestoreDoesNotFetchLargeDeletedFiles(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.sh(`echo small >small; head -c 9000000 /dev/urandom >large`)
	e.checkpoint()
	e.sh(`rm large`)
	e.checkpoint()
	for id, data := range e.blobs.data {
		if len(data) > 1<<20 {
			delete(e.blobs.data, id)
		}
	}
	e.sh(`echo more >more`)
	wantSameFiles(t, e.next().files(), e.files())
}

func TestAFailedTransferCanBeTriedAgain(t *testing.T) {
	t.Parallel()
	e := start(t)
	e.sh(`echo work >f`)
	outage := errors.New("the gateway is down")
	wantOutage := func(err error) {
		t.Helper()
		if _, final := errors.AsType[*workspace.Error](err); final || !errors.Is(err, outage) {
			t.Fatalf("got %v, want the outage and no final error", err)
		}
		e.blobs.failure = nil
	}
	e.blobs.failure = outage
	_, err := e.Checkpoint(t.Context())
	wantOutage(err)

	id, second := e.checkpoint(), newExecution(t, e.blobs, nil)
	e.blobs.failure = outage
	wantOutage(second.Prepare(t.Context(), id, nil))
	wantSameFiles(t, second.prepare(id).files(), e.files())
}

func TestFilesThatChangeDuringACheckpointAreCaughtUpWith(t *testing.T) {
	t.Parallel()
	e := start(t)
	done := make(chan error)
	go func() {
		_, err := e.try(`for i in $(seq 40); do mkdir d; head -c 200000 /dev/zero >d/f; : >d/f; rm -r d; ln -s x d; rm d; echo $i >n; done`)
		done <- err
	}()
	for {
		e.checkpoint()
		select {
		case err := <-done:
			must(t, err)
			wantSameFiles(t, e.next().files(), e.files())
			return
		default:
		}
	}
}

func TestARestoreKeepsWhatTheVolumeHeldAlready(t *testing.T) {
	t.Parallel()
	first := start(t)
	first.sh(`echo stored >both`)
	second := newExecution(t, first.blobs, nil)
	second.sh(`echo old >both; echo own >own`)
	second.prepare(first.checkpoint()).next().wantOutput(`cat both own`, "stored\nown")
}

func TestAFileThatCannotBeReadDoesNotCostTheOthers(t *testing.T) {
	t.Parallel()
	if os.Geteuid() == 0 {
		t.Skip("root reads everything")
	}
	e := start(t)
	e.sh(`mkdir shut; touch open closed shut/f; chmod 0 closed shut`)
	e.next().wantOutput(`ls | xargs`, "open shut")
	e.sh(`chmod 700 closed shut`)
	wantSameFiles(t, e.next().files(), e.files())
}

func TestAWorkspacePastItsLimitNamesItsLargestPaths(t *testing.T) {
	t.Parallel()
	e := newExecution(t, newBlobs(), &pb.WorkspaceConfig{MaxBytes: 1 << 20}).prepare("")
	e.sh(newRepo + `mkdir -p data/raw deps; head -c 900000 /dev/zero >data/raw/dump.sql; for i in $(seq 10); do head -c 40000 /dev/zero >deps/$i; done`)
	_, err := e.Checkpoint(t.Context())
	wantReason(t, err, workspace.ReasonTooLarge, "the limit is 1.0 MiB", `are "app/data/raw/dump.sql" (878.9 KiB), "app/deps/" (390.6 KiB in 10 files)`)
	e.sh(`echo data >app/.gitignore`)
	wantSameFiles(t, e.next().files(), without(e.files(), "app/data"))
}

func TestAWorkspacePastItsLimitKeepsAllButWhatGrewTheMost(t *testing.T) {
	t.Parallel()
	e := newExecution(t, newBlobs(), &pb.WorkspaceConfig{MaxBytes: 1 << 20}).prepare("")
	e.sh(newRepo + `head -c 600000 /dev/zero >old-and-largest; echo short >log`)
	e.checkpoint()
	e.sh(`cd app; head -c 500000 /dev/zero >log; mkdir out; head -c 550000 /dev/zero >out/dump; echo work >out/notes`)
	id, err := e.Checkpoint(t.Context())
	wantReason(t, err, workspace.ReasonTooLarge, `not the changes to ["app/out/dump" "app/log"]`)
	newExecution(t, e.blobs, e.config).prepare(id).wantOutput(`cd app; echo * out/*; cat log`, "a b log old-and-largest out out/notes\nshort")
	e.sh(`rm app/old-and-largest app/out/dump`)
	wantSameFiles(t, e.next().files(), e.files())
}

func TestCredentialsThatTheAgentGaveToGitAreNeverStored(t *testing.T) {
	t.Parallel()
	const token = "tok-0123456789abcdef"
	e := start(t)
	e.sh(strings.ReplaceAll(newRepo+`
		git remote add origin https://me:TOKEN@example.com/app.git
		git config url.https://TOKEN@example.com/.insteadOf gh:
		git config http.https://example.com/.extraheader 'AUTHORIZATION: bearer TOKEN'
		GIT_REFLOG_ACTION='pull https://TOKEN@example.com/app.git' git commit -q --allow-empty -m second
		echo https://me:TOKEN@example.com | tee .git-credentials ../.git-credentials >.git/credentials
		git init -q --bare ../mirror; git -C ../mirror remote add origin https://TOKEN@example.com/app.git`, "TOKEN", token))
	restored := e.next()
	restored.wantOutput(`grep -rl `+token+` . || true`, "")
	restored.wantOutput(`cd app; git fsck; git remote get-url origin; git reflog | wc -l`, "https://example.com/app.git\n2")
	wantPhrases(t, e.sh(`git -C app remote get-url origin`), token)
}
