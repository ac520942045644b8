//go:build e2e

package e2e

import (
	"crypto/rand"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/gitserver"
	"agentrun.dev/agentrun/test/harness"
)

var gitTransports = map[string]harness.GitTransport{"HTTPS": harness.OverHTTPS, "SSH": harness.OverSSH}

// inClone is a run of script, in a clone of the forge's repository.
func inClone(forge *harness.Forge, script string) v1.AgentRunSpec {
	spec := scriptSpec("cd app\n" + script)
	spec.Workspace = workspaceOf(forge)
	return spec
}

func TestAnAgentPushesBeforeAndAfterItsSecretIsRotated(t *testing.T) {
	t.Parallel()
	for name, transport := range gitTransports {
		for where, image := range map[string]string{"the default image": "", "a user's image": harness.UserImage} {
			t.Run(name+" from "+where, func(t *testing.T) {
				t.Parallel()
				ns := harness.New(t)
				forge := harness.NewForge(t, ns, transport)
				spec := inClone(forge, `
					# The kubelet takes a moment to update the Secret's volume.
					until git fetch -q || [ "$AGENTRUN_TURN" = 1 ]; do sleep 1; done
					echo "$AGENTRUN_TURN" >>turns; git add .; git commit -qm work; git push -q origin HEAD:agentrun/a
					if [ "$AGENTRUN_TURN" = 1 ]; then agentrun wait; else echo "leaks: [$(grep -rlE 'made-up|PRIVATE KEY' /workspace)]"; fi`)
				spec.Image, spec.Workspace.GitIdentity = image, &v1.GitIdentity{Name: "Zoë O'Neil", Email: "zoe@example.com"}
				ns.Run("a", spec)
				waiting := ns.Await("a", harness.Waiting())
				expect.Equal(t, "the author", forge.Ask("log", "-1", "--format=%an <%ae>", "agentrun/a"), "Zoë O'Neil <zoe@example.com>")

				secret := &corev1.Secret{}
				ns.Get("git", secret)
				ns.Patch(secret, func() { secret.StringData = forge.Rotate() })
				// A change to the pod spares the minute until the kubelet's next look.
				ns.Kubectl("annotate", "pod", waiting.Status.Execution.PodName, "agentrun.test/rotated=yes")
				ns.Send("a", "Push again.")
				done := ns.Succeeds("a").Status
				expect.Equal(t, "the result", done.Result, "leaks: []")
				expect.Equal(t, "the execution", done.Execution.Number, 1)
				expect.Equal(t, "the pushed file", forge.Ask("show", "agentrun/a:turns"), "1\n2")
			})
		}
	}
}

func TestAFailedCloneNamesItsCause(t *testing.T) {
	t.Parallel()
	type arrangement func(t *testing.T, forge *harness.Forge, repository *v1.Repository, credentials map[string]string)
	revoked := func(_ *testing.T, forge *harness.Forge, _ *v1.Repository, _ map[string]string) { forge.Rotate() }
	for name, tt := range map[string]struct {
		transport    harness.GitTransport
		arrange      arrangement
		cause, quote string
	}{
		"a wrong URL": {harness.OverHTTPS, func(_ *testing.T, _ *harness.Forge, r *v1.Repository, _ map[string]string) {
			r.URL = strings.Replace(r.URL, "app", "typo", 1)
		}, "repository was not found", "fatal:"},
		"a wrong ref": {harness.OverHTTPS, func(_ *testing.T, _ *harness.Forge, r *v1.Repository, _ map[string]string) {
			r.Ref = "typo"
		}, "ref was not found", "typo"},
		"a wrong token": {harness.OverHTTPS, revoked, "credential", "Authentication failed"},
		"a wrong key":   {harness.OverSSH, revoked, "credential", "(publickey)"},
		"an unknown CA": {harness.OverHTTPS, func(_ *testing.T, _ *harness.Forge, _ *v1.Repository, credentials map[string]string) {
			delete(credentials, "ca.crt")
		}, "certificate is not trusted", "fatal:"},
		"another host key": {harness.OverSSH, func(t *testing.T, _ *harness.Forge, _ *v1.Repository, credentials map[string]string) {
			_, other := gitserver.NewKey(t)
			credentials["known_hosts"] = strings.Fields(credentials["known_hosts"])[0] + " " + other
		}, "host's key", "verification failed"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			forge := harness.NewForge(t, ns, tt.transport)
			spec, credentials := inClone(forge, "true"), maps.Clone(forge.Credentials)
			repository := &spec.Workspace.Repositories[0]
			tt.arrange(t, forge, repository, credentials)
			repository.SecretName = ns.Secret("arranged", credentials).Name
			ns.Run("a", spec)
			expect.Ending(t, ns.Await("a", harness.Done()), v1.PhaseError, "CloneFailed", repository.URL, tt.cause, tt.quote)
		})
	}
}

func TestFilesBranchesAndUnpushedCommitsOutliveThePod(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	forge := harness.NewForge(t, ns, harness.OverHTTPS)
	spec := inClone(forge, `
		if [ "$AGENTRUN_TURN" = 1 ]; then
			git switch -qc topic; echo one >committed; git add .; git commit -qm unpushed
			echo two >staged; git add staged; rm README; touch ignored
			head -c 100000 /dev/urandom >'odd  näme'; chmod +x 'odd  näme'; ln -s /etc/passwd link
			echo outside >../outside
		else
			test -e ignored; git push -q origin topic:agentrun/a
		fi
		git log --format='%H %s' topic; git status --short --branch; cksum 'odd  näme'; stat -c %A 'odd  näme'; readlink link
		cat ../outside /tmp/set-up`)
	spec.IdleOnCompleteSeconds, spec.Workspace.Setup = new(int32(0)), []string{"echo set-up ran >/tmp/set-up"}
	ns.Run("a", spec)
	before := ns.Succeeds("a", harness.Execution(1, v1.ExecutionEnded)).Status.Result
	ns.Send("a", "Again.")
	expect.Equal(t, "the workspace", ns.Succeeds("a", harness.Turn(2)).Status.Result, before)
	expect.Equal(t, "the pushed commit", forge.Ask("log", "-1", "--format=%s", "agentrun/a"), "unpushed")
}

func TestAMergeConflictNamesItsFileAndKeepsBothSides(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := inClone(harness.NewForge(t, ns, harness.OverHTTPS), `case $AGENTRUN_NAME:$AGENTRUN_TURN in
		p:1) echo uncommitted >draft; agentrun spawn c work; echo "the parent's side" >README; agentrun wait ;;
		p-c:1) echo "the child's side" >README; git commit -qam mine; cp draft copy ;;
		p:2)
			agentrun merge c 2>&1 || echo "exit $?"
			cat README copy
			echo resolved >README; agentrun merge c ;;
	esac`)
	ns.Run("p", spec)
	expect.Text(t, "the result", ns.Succeeds("p").Status.Result,
		"Conflicts for you to resolve (1):\n  app/README", "exit 1", "the parent's side\n", "the child's side\n", "uncommitted", "no changes that your files lack")
}

func TestChildrenDoNotStoreTheRepositoryAgain(t *testing.T) {
	t.Parallel()
	for name, files := range map[string]int{"a small repository": 1, "a large repository": 2000} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			ns := harness.New(t)
			store, forge := ns.Store(), harness.NewForge(t, ns, harness.OverHTTPS)
			contents := map[string]string{}
			for i := range files {
				noise := make([]byte, 16<<10)
				_, _ = rand.Read(noise)
				contents[fmt.Sprintf("data/%d/%d", i%50, i)] = string(noise)
			}
			forge.Commit(harness.ForgeRepository, contents)
			ns.Run("p", inClone(forge, `case $AGENTRUN_NAME:$(cat) in
				p:*'"user"'*) agentrun spawn "c$AGENTRUN_TURN" work; agentrun wait ;;
				p:*) agentrun wait ;;
				*) touch "$AGENTRUN_NAME"; git ls-files data | wc -l ;;
			esac`))
			parent := ns.Await("p", harness.Waiting())
			before := store.KiB(parent)

			for _, turn := range []int32{2, 4} {
				child, asked := fmt.Sprint("p-c", turn), time.Now()
				ns.Send("p", "Spawn.")
				ns.Await(child, harness.True(v1.ConditionSetupComplete))
				t.Logf("with %d KiB in %d files, a child was set up after %s", files*16, files, time.Since(asked).Round(time.Millisecond))
				expect.Equal(t, "the child's files", ns.Succeeds(child).Status.Result, fmt.Sprint(files))
				ns.Await("p", harness.Waiting(), harness.Turn(turn+1))
			}
			grown := store.KiB(parent) - before
			t.Logf("the store held %d KiB, and two children added %d KiB", before, grown)
			if grown > 1<<10 {
				t.Error("that is more than their changes")
			}
		})
	}
}
