package workspace_test

import (
	"os"
	"testing"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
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
			clone := first.checkpoint()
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
