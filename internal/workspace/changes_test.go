package workspace_test

import (
	"fmt"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace/changes"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
)

func TestAPatchAppliesInAnotherCheckout(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Create("team/lib", map[string]string{"name": "lib\n", "other": "other\n"})
	f.addSubmodule("team/app", "../lib.git", f.Git("team/lib", "rev-parse", "main"))
	for _, tt := range []struct {
		rule, run, want string
		leftOut         int
	}{
		{"an untouched submodule is no change", `echo 2 >version`, "M version", 0},
		{"a file outside the repository stays out of it", `echo 2 >version; echo x >../notes`, "M version", 1},
		{"a submodule's files are in it", `echo 2 >version; echo new >lib/name; echo new >lib/added`, "M lib M version M name ?? added", 0},
		{"so are a submodule's alone, once committed", `cd lib; echo new >name; git commit -qam new; cd ..; git commit -qam bump`, "M lib M name", 0},
		{"so are a linked work tree's", `git worktree add -q ../tree; echo 2 >../tree/version`, "M version", 0},
	} {
		t.Run(tt.rule, func(t *testing.T) {
			t.Parallel()
			pod, user := start(t, f.repository("team/app", token)), start(t, f.repository("team/app", token))
			pod.sh("cd app; " + tt.run)
			parts, leftOut := changes.ForPatch(pod.changes())
			var patch strings.Builder
			must(t, changes.Diff(t.Context(), parts, &patch, "--binary"))
			mount(t, user.dir, map[string]string{"patch": patch.String()})
			user.wantOutput(`cd app; git apply ../patch 2>/dev/null; echo $(git status --porcelain; git -C lib status --porcelain)`, tt.want)
			if len(leftOut) != tt.leftOut {
				t.Errorf("%d parts are left out", len(leftOut))
			}
		})
	}
}

func TestASubmoduleAndAShallowCloneCanBePulled(t *testing.T) {
	t.Parallel()
	f := newForge(t)
	f.Create("team/lib", map[string]string{"name": "lib"})
	f.addSubmodule("team/app", "../lib.git", f.Git("team/lib", "rev-parse", "main"))
	user := start(t, f.repository("team/app", token))
	f.Commit("team/app", map[string]string{"later": "x"})
	shallow := f.repository("team/app", token)
	shallow.Depth = 1
	pod := start(t, shallow)
	pod.sh(`cd app; echo 2 >version; echo new >lib/name`)
	parts := pod.changes()
	pull := func(part *changes.Part) error {
		_, err := part.Pull(t.Context(), changes.PullOptions{Checkout: gitcmd.Git{Dir: user.dir + "/" + part.Path}, Branch: "result", Message: "Work"})
		return err
	}
	wantPhrases(t, fmt.Sprint(pull(parts[0])), "run git fetch first")
	user.sh(`git -C app fetch -q`)
	must(t, pull(parts[0]))
	must(t, pull(parts[1]))
	user.wantOutput(`cd app; git show result:version; git -C lib show result:name; git fsck`, "2\nnew")
}
