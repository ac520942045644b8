//go:build e2e

package e2e

import (
	"fmt"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestAStoppedCommandsFilesStay(t *testing.T) {
	t.Parallel()
	const work = "echo half-done >file; echo mine >~/notes; echo working; sleep 3600"
	for agent, newSpec := range map[string]func(ns *harness.Namespace) (v1.AgentRunSpec, func(result string) string){
		"a command agent": func(*harness.Namespace) (v1.AgentRunSpec, func(string) string) {
			return scriptSpec(`if [ "$AGENTRUN_TURN" = 1 ]; then ` + work + `; else cat file ~/notes; fi`), func(result string) string { return result }
		},
		"the built-in agent": func(ns *harness.Namespace) (v1.AgentRunSpec, func(string) string) {
			spec, _ := modelSpec(ns, harness.Shell(work), harness.Shell("cat file ~/notes | tr a-z A-Z"), modelserver.Say("Done."))
			return spec, func(string) string { return ns.Transcript("a").String() }
		},
	} {
		for cause, change := range map[string]func(spec *v1.AgentRunSpec, stop bool){
			"a cancel": func(spec *v1.AgentRunSpec, stop bool) {
				spec.Cancel = map[bool]v1.CancelScope{true: v1.CancelSelf}[stop]
			},
			"a limit": func(spec *v1.AgentRunSpec, stop bool) {
				spec.Limits = &v1.Limits{MaxWorkingSeconds: new(map[bool]int64{true: 1, false: 1000}[stop])}
			},
		} {
			t.Run(agent+" after "+cause, func(t *testing.T) {
				t.Parallel()
				ns := harness.New(t)
				spec, seen := newSpec(ns)
				ns.Run("a", spec)
				pod := ns.Pod(ns.Await("a", harness.Phase(v1.PhaseInProgress)))
				ns.Eventually("the command has written its files", func() bool {
					_, err := ns.TryKubectl("", "exec", pod.Name, "-c", "agent", "--", "sh", "-c", "test -s ~/notes")
					return err == nil
				})
				ns.Edit("a", func(spec *v1.AgentRunSpec) { change(spec, true) })
				ns.Await("a", harness.Done())
				ns.Edit("a", func(spec *v1.AgentRunSpec) { change(spec, false) })
				ns.Send("a", "Go on.")
				run := ns.Succeeds("a", harness.Turn(2))
				if text := seen(run.Status.Result); text != "half-done\nmine" {
					expect.Text(t, "what the next turn saw", text, "HALF-DONE", "MINE")
				}
			})
		}
	}
}

func TestWhatTheAgentMadeOutsideGitReachesItsChildAndItsNextPod(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := scriptSpec(`case $AGENTRUN_NAME:$AGENTRUN_TURN in
		p:1)
			mkdir -p .venv ~/.local/bin ~/.aws ~/.cache; echo venv >.venv/f; echo patched >deps/f; echo tool >~/.local/bin/t
			touch ~/.aws/credentials ~/.cache/f; chmod 555 ~/.local/bin; agentrun spawn c work; echo later >~/later; agentrun wait ;;
		p-c:1) cat .venv/f deps/f ~/.local/bin/t | xargs >seen; mkdir reports; touch reports/r; sleep 5 ;;
		p:2) agentrun merge c; cat seen .venv/f deps/f ~/.local/bin/t ~/later; ls -A ~ | xargs ;;
	esac`)
	spec.Workspace = &v1.Workspace{Setup: []string{`git init -q .; printf '.venv\ndeps\nreports\n' >.gitignore; mkdir deps; echo installed >deps/f`}}
	spec.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(1))}
	ns.Run("p", spec)
	run := ns.Succeeds("p")
	expect.Equal(t, "the parent's executions", run.Status.Execution.Number, 2)
	expect.Text(t, "the result", run.Status.Result, "(1):\n  reports\n", "venv patched tool\nvenv\npatched\ntool\nlater\n.local later")
	expect.Text(t, "the transcript", modelserver.JSON(ns.Transcript("p")), "You are in a new pod", `~/.aws\" (a login)`)
}

func TestAWorkspaceThatIsRewrittenInEachTurnKeepsItsSizeInTheStoreAndThePod(t *testing.T) {
	t.Parallel()
	const turns = 24
	ns := harness.New(t)
	store := ns.Store()
	ns.Run("a", scriptSpec(`[ ! -e data ] || sha256sum -c sum || exit; head -c 5000000 /dev/urandom >data; sha256sum data >sum; agentrun wait`))
	run := ns.Await("a", harness.Waiting())
	for turn := int32(2); turn <= turns; turn++ {
		ns.Send("a", fmt.Sprint("Turn ", turn))
		run = ns.Await("a", harness.Turn(turn), harness.Waiting())
	}
	ns.Eventually("the store holds under 30 MB", func() bool { return store.KiB(run) < 30_000 })
	var inPod int
	_, err := fmt.Sscan(ns.Kubectl("exec", ns.Pod(run).Name, "-c", "agent", "--", "sh", "-c",
		`du -sk "$(find / -name checkpoints.git -not -path '/proc/*' 2>/dev/null | head -1)"`), &inPod)
	if expect.NoError(t, err); inPod > 50_000 {
		t.Errorf("the pod holds %d KiB", inPod)
	}

	ns.Eventually("the transcript is in a few files", func() bool { return store.TranscriptFiles(run) < 10 })
	ns.Delete(ns.Pod(run))
	ns.Await("a", harness.Execution(2, v1.ExecutionRunning))
	ns.Send("a", "Once more.")
	ns.Await("a", harness.Turn(turns+1), harness.Waiting())
	expect.Equal(t, "the inputs", len(ns.Transcript("a").InputTexts()), turns+1)
}
