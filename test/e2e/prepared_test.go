//go:build e2e

package e2e

import (
	"crypto/rand"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// installing is a run of script whose install leaves the name of the run that ran it in three places.
func installing(forge *harness.Forge, script string) v1.AgentRunSpec {
	spec := inClone(forge, script)
	spec.Workspace.Install = &v1.Install{
		Run:      []string{`cd app; sleep 3; mkdir ignored; echo "$AGENTRUN_NAME" | tee ignored/by untracked >~/by`},
		KeyFiles: []string{"**/lock"},
	}
	return spec
}

func TestAWorkspaceIsPreparedOnce(t *testing.T) {
	t.Parallel()
	const installer = "cat ignored/by untracked ~/by | uniq"
	for name, check := range map[string]func(t *testing.T, ns *harness.Namespace, forge *harness.Forge){
		"for runs that start together and later ones, which start from the remote's head, until a key file changes": func(t *testing.T, ns *harness.Namespace, forge *harness.Forge) {
			ns.Run("a", installing(forge, installer+"; echo agent >ignored/by"))
			ns.Run("b", installing(forge, installer+"; echo agent >ignored/by"))
			first := ns.Succeeds("a").Status.Result
			expect.Equal(t, "who installed for b", ns.Succeeds("b").Status.Result, first)

			forge.Commit(harness.ForgeRepository, map[string]string{"README": "newer"})
			ns.Run("c", installing(forge, installer+"; cat README; git status --short"))
			expect.Equal(t, "what c saw", ns.Succeeds("c").Status.Result, first+"\nnewer?? untracked")
			forge.Commit(harness.ForgeRepository, map[string]string{"lock": "2"})
			ns.Run("d", installing(forge, installer))
			expect.Equal(t, "who installed for d", ns.Succeeds("d").Status.Result, "d")
		},
		"for a child and a wake, with the agent's changes on top": func(t *testing.T, ns *harness.Namespace, forge *harness.Forge) {
			spec := installing(forge, `case $AGENTRUN_NAME:$AGENTRUN_TURN in
				p:1) echo patch >ignored/patch; rm untracked; agentrun spawn c work; agentrun wait ;;
				p-c:1) sleep 3; cat ignored/* ~/by | xargs ;;
				p:2) cat ignored/* ~/by | xargs; ls | xargs ;;
			esac`)
			spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(1))}
			ns.Run("p", spec)
			expect.Equal(t, "what the child saw", ns.Succeeds("p-c").Status.Result, "p patch p")
			expect.Equal(t, "what the wake saw", ns.Succeeds("p", harness.Turn(2)).Status.Result, "p patch p\nREADME ignored lock")
			expect.Equal(t, "the installs", strings.Count(ns.Transcript("p").String(), "mkdir ignored"), 1)
		},
		"and again, once, if the stored install is damaged": func(t *testing.T, ns *harness.Namespace, forge *harness.Forge) {
			spec := installing(forge, `[ $AGENTRUN_TURN = 2 ] || { echo patch >ignored/patch; exec agentrun wait; }; cat ignored/*`)
			spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(0))}
			ns.Run("first", installing(forge, installer))
			ns.Succeeds("first")
			ns.Run("asleep", spec)
			ns.Await("asleep", harness.Reason(v1.ReasonHibernated))
			ns.AwaitNoPods("asleep")
			expect.Equal(t, "the torn installs", ns.Store().TearInstalls(ns.Name), 1)

			for _, name := range []string{"second", "third"} {
				ns.Run(name, installing(forge, installer))
				expect.Equal(t, "who installed for "+name, ns.Succeeds(name).Status.Result, "second")
			}
			expect.Text(t, "the transcript", modelserver.JSON(ns.Transcript("second")), "It runs again, since", "torn or corrupt")
			ns.Send("asleep", "Wake up.")
			expect.Equal(t, "what a run saw that had built on it", ns.Succeeds("asleep").Status.Result, "asleep\npatch")
		},
		"and its clone is made again, once, if that is damaged": func(t *testing.T, ns *harness.Namespace, forge *harness.Forge) {
			store := ns.Store()
			ns.Run("first", inClone(forge, "true"))
			ns.Succeeds("first")
			if store.TearClones(ns.Name) == 0 {
				t.Fatal("no clone is shared")
			}
			for _, c := range []struct {
				run    string
				remade int
			}{{"second", 1}, {"third", 0}} {
				ns.Run(c.run, inClone(forge, "git fsck; cat lock"))
				run := ns.Succeeds(c.run)
				expect.Equal(t, "what "+c.run+" saw", run.Status.Result, "1")
				expect.Equal(t, "the clones that "+c.run+" stored", strings.Count(ns.Logs(run), "Store the clone for other runs"), c.remade)
			}
		},
		"but not for another branch, nor if it changes tracked files": func(t *testing.T, ns *harness.Namespace, forge *harness.Forge) {
			forge.Ask("branch", "other")
			onBranch := installing(forge, installer)
			onBranch.Workspace.Repositories[0].Ref = "other"
			ns.Run("branch", onBranch)
			ns.Succeeds("branch")
			ns.Run("default", installing(forge, installer))
			expect.Equal(t, "who installed", ns.Succeeds("default").Status.Result, "default")
			for _, name := range []string{"e", "f"} {
				spec := installing(forge, installer)
				spec.Workspace.Install.Run = append(spec.Workspace.Install.Run, "echo changed >>app/README")
				ns.Run(name, spec)
				expect.Equal(t, "who installed", ns.Succeeds(name).Status.Result, name)
			}
		},
		"and its clone is stored once, but is no use to a credential that was revoked": func(t *testing.T, ns *harness.Namespace, forge *harness.Forge) {
			large := make([]byte, 2<<20)
			_, _ = rand.Read(large)
			forge.Commit(harness.ForgeRepository, map[string]string{"large": string(large)})
			store := ns.Store()
			ns.Run("first", inClone(forge, "echo 1 >edit"))
			ns.Delete(ns.Succeeds("first"))
			ns.Run("second", inClone(forge, "echo 2 >edit; git fsck"))
			if size := store.KiB(ns.Succeeds("second")); size > 500 {
				t.Errorf("the second run stored %d KiB", size)
			}
			forge.Rotate()
			ns.Run("revoked", inClone(forge, "true"))
			expect.Ending(t, ns.Await("revoked", harness.Done()), v1.PhaseError, "CloneFailed")
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			forge := harness.NewForge(t, ns, harness.OverHTTPS)
			forge.Commit(harness.ForgeRepository, map[string]string{"lock": "1"})
			check(t, ns, forge)
		})
	}
}
