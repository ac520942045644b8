package workspace_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
)

func TestASharedCloneBecomesWhatANewCloneWouldBe(t *testing.T) {
	t.Parallel()
	const state = `cd app; git status --short --branch; git rev-parse HEAD; git for-each-ref; ls; cat file`
	const advance = `echo 2 >file; git rm -q gone; git commit -qam two; git tag -f v1; git branch -f other; git branch new; git branch -qD old; git update-ref refs/pull/1/head HEAD`
	for name, c := range map[string]struct {
		repository *pb.Repository
		change     string
		unusable   bool
	}{
		"on the default branch":            {&pb.Repository{}, advance, false},
		"on another branch":                {&pb.Repository{Ref: "other"}, advance, false},
		"on a tag that has moved":          {&pb.Repository{Ref: "v1"}, advance, false},
		"on a pull request's head":         {&pb.Repository{Ref: "refs/pull/1/head"}, advance, false},
		"when shallow":                     {&pb.Repository{Depth: 1, Ref: "other"}, "git checkout -q other; echo 2 >file; git tag -d v1; git commit -qam two; git checkout -q main", false},
		"or not at all, if its ref went":   {&pb.Repository{Ref: "old"}, advance, true},
		"or if the default branch changed": {&pb.Repository{}, "git checkout -q other", true},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newExecution(t, newBlobs(), nil).prepare("")
			origin.sh(`git init -q -b main .; echo 1 >file; touch gone; git add .; git commit -qm one; git branch other; git branch old; git update-ref refs/pull/1/head HEAD`)
			if c.repository.GetDepth() == 0 {
				origin.sh(`git tag v1`)
			} else {
				origin.sh(`git tag v1 $(git commit-tree -m apart HEAD^{tree})`)
			}
			c.repository.Url, c.repository.Path = "file://"+origin.dir, "app"
			first := start(t, c.repository)
			clone := first.checkpointClone()
			origin.sh(c.change)

			second := newExecution(t, first.blobs, first.config)
			unusable, err := second.PrepareFromClone(t.Context(), clone, func(workspace.Step) {})
			if must(t, err); (unusable != "") != c.unusable {
				t.Fatalf("unusable: %q", unusable)
			}
			if !c.unusable {
				if got, want := second.sh(state), start(t, c.repository).sh(state); got != want {
					t.Errorf("got\n%s\nwant\n%s", got, want)
				}
			} else if left, _ := os.ReadDir(second.dir); len(left) > 0 {
				t.Errorf("%v is left", left)
			}
		})
	}
}

func (e *execution) checkpointClone() string {
	e.t.Helper()
	id, err := e.CheckpointClone(e.t.Context())
	must(e.t, err)
	return id
}

func TestACloneIsStoredWithoutACopyOfItsFiles(t *testing.T) {
	t.Parallel()
	const size = 1_000_000
	for name, check := range map[string]func(t *testing.T, first *execution, clone string){
		"and so are its later checkpoints, which restore whole": func(t *testing.T, first *execution, _ string) {
			later := first.next()
			later.sh(`cd app; echo more >>dir/data; rm small; git commit -qam two`)
			wantSameFiles(t, later.next().files(), later.files())
			if stored := first.blobs.putBytes; stored > size*11/10 {
				t.Errorf("%d bytes are stored for %d", stored, size)
			}
		},
		"which outlast the repository": func(t *testing.T, first *execution, _ string) {
			later := first.next()
			later.sh(`rm -rf app/.git`)
			for range 20 {
				later.sh(`head -c 900000 /dev/urandom >churn`)
				later.checkpoint()
			}
			wantSameFiles(t, later.next().files(), later.files())
		},
		"which a parent merges, also if it has never had them": func(t *testing.T, first *execution, clone string) {
			child, parent := first.next(), newExecution(t, first.blobs, nil).prepare("")
			child.sh(`echo edit >>app/small`)
			parent.sh(`cp -a "` + first.dir + `/app" .`)
			parent.merge(clone, child)
			parent.wantOutput(`xargs <app/small`, "1 edit")
		},
		"and a person can fetch them": func(t *testing.T, first *execution, _ string) {
			first.sh(`echo edit >>app/small`)
			if parts := first.changes(); len(parts) != 1 || !parts[0].Changed() {
				t.Errorf("the changes are %+v", parts)
			}
		},
		"in the only checkpoints that need version 2": func(t *testing.T, first *execution, clone string) {
			plain := start(t, first.config.GetRepositories()...)
			expect.Equal(t, "the clone's version", first.manifest(clone).GetFormatVersion(), 2)
			expect.Equal(t, "another's", plain.manifest(plain.checkpoint()).GetFormatVersion(), 1)
		},
		"and an id that names no pack is damage": func(t *testing.T, first *execution, clone string) {
			for _, id := range []string{"../../x", strings.Repeat("a", 40)} {
				manifest := first.manifest(clone)
				manifest.Packs[0].Nested[0].Pack = id
				wantRefused(t, first.blobs, first.blobs.addManifest(t, manifest), workspace.ReasonDamaged)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			origin := newExecution(t, newBlobs(), nil).prepare("")
			origin.sh(fmt.Sprintf(`git init -q -b main .; mkdir dir; head -c %d /dev/urandom >dir/data; echo 1 >small; git add .; git commit -qm one`, size))
			first := start(t, &pb.Repository{Url: "file://" + origin.dir, Path: "app"})
			check(t, first, first.checkpointClone())
		})
	}
}
