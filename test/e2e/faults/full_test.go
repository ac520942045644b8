//go:build e2e

package faults

import (
	"os/exec"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/pluginbin"
)

func TestStorageLimits(t *testing.T) {
	harness.NewForOutages(t).Manager().SetFlags("--max-namespace-size=20Mi", "--max-workspace-size=18Mi")
	script := func(script string) v1.AgentRunSpec {
		return v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(script)}
	}

	t.Run("a namespace that fills its share is held until it deletes a run, and others go on", func(t *testing.T) {
		t.Parallel()
		hog, other := harness.New(t), harness.New(t)
		hog.Run("working", script(`[ "$AGENTRUN_TURN" = 1 ] && agentrun wait || head -c 5000000 /dev/urandom >data`))
		hog.Await("working", harness.Waiting())
		large := hog.Run("large", script(`head -c 17500000 /dev/urandom >data`))
		hog.Succeeds("large")

		hog.Run("new", script("true"))
		hog.Await("new", harness.Phase(v1.PhasePending), harness.Reason(v1.ReasonStoreFull))
		hog.Send("working", "Go on.")
		hog.Await("working", harness.Phase(v1.PhaseInProgress), harness.Reason(v1.ReasonStoreFull),
			harness.That("with its clock stopped", func(run *v1.AgentRun) bool { return run.Status.Turn.Paused }))
		other.Run("a", script("echo small >file"))
		other.Succeeds("a")
		plugin, err := pluginbin.Path()
		expect.NoError(t, err)
		report, _ := exec.CommandContext(t.Context(), plugin, "doctor", "-n", hog.Name).CombinedOutput()
		expect.Text(t, "doctor's report", string(report), "FAIL  store", "new runs are held", "delete agentrun large  # 17 MiB")

		hog.Delete(large)
		hog.Succeeds("new")
		expect.Equal(t, "the executions of the run that was held up", hog.Succeeds("working").Status.Execution.Number, 1)
	})

	t.Run("a model hears of a workspace over its limit while it can still act", func(t *testing.T) {
		t.Parallel()
		ns := harness.New(t)
		model := ns.Model(modelserver.Anthropic, modelserver.Steps(
			harness.Shell("head -c 30000000 /dev/zero >dump; echo work >notes"), harness.Shell("rm dump"), modelserver.Say("Done.")))
		ns.Run("a", v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()})
		ns.Succeeds("a")
		expect.Text(t, "the second request", modelserver.JSON(model.Request(2).Messages), "too large", "dump")
	})

	t.Run("a turn that ends over the limit fails, and keeps its other files", func(t *testing.T) {
		t.Parallel()
		ns := harness.New(t)
		spec := script(`if [ "$AGENTRUN_TURN" = 1 ]; then head -c 30000000 /dev/zero >dump; echo work >notes; else ls; fi`)
		spec.IdleOnCompleteSeconds = new(int32(0))
		ns.Run("a", spec)
		expect.Ending(t, ns.Await("a", harness.Done()), v1.PhaseError, v1.ReasonLimitReached, `not the changes to ["dump"]`)
		ns.Send("a", "Go on.")
		expect.Equal(t, "the files", ns.Succeeds("a", harness.Turn(2)).Status.Result, "notes")
	})
}
