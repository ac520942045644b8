//go:build e2e

package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestAThreeLevelTreeHearsOfAFailureAndAQuestion(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("top", scriptSpec(`
		input=$(cat)
		case $AGENTRUN_NAME:$AGENTRUN_TURN:$input in
		top:1:*) agentrun spawn mid lead; agentrun wait ;;
		top:*) agentrun finish "all done" ;;
		top-mid:1:*) agentrun spawn failing fail asking ask; agentrun wait ;;
		top-mid:*)
			echo "$input" >>heard
			if grep -q '"Error"' heard && grep -q '"Success"' heard; then agentrun finish "one of two"; else agentrun wait; fi ;;
		top-mid-failing:*) echo "no luck"; exit 3 ;;
		top-mid-asking:1:*) agentrun ask "Which colour?" ;;
		top-mid-asking:2:*Blue*) echo "painted blue" ;;
		*) exit 1 ;;
		esac`))

	expect.Ending(t, ns.Await("top-mid-failing", harness.Done()), v1.PhaseError, "CommandFailed", "3", "no luck")
	expect.Equal(t, "the question", ns.Await("top-mid-asking", harness.Blocked()).Status.BlockedAction.Text, "Which colour?")
	top := ns.Await("top", harness.Waiting(), treeIs(v1.PhaseBlocked))
	expect.Equal(t, "what the root waits for", top.Status.Message, "waiting for top-mid")

	ns.Send("top-mid-asking", "Blue.")
	top = ns.Succeeds("top", harness.True(v1.ConditionTreeDone))
	expect.Equal(t, "treePhase", top.Status.TreePhase, v1.PhaseError)
	expect.Equal(t, "lastResume", *top.Status.LastResume, v1.Resume{Cause: v1.CauseLifecycle, From: "top-mid"})
	expect.Equal(t, "the root's inputs", inputsByTurn(ns.Transcript("top")), [][]string{{"prompt: Begin."}, {"lifecycle top-mid Success: one of two"}})
	heard := slices.Concat(inputsByTurn(ns.Transcript("top-mid"))...)
	expect.Equal(t, "the number of inputs in the middle", len(heard), 4)
	expect.Text(t, "the inputs in the middle", strings.Join(heard, "\n"),
		"top-mid-asking Blocked: Which colour?", "top-mid-asking Success: painted blue", "top-mid-failing Error: ", "no luck")
}

func treeIs(phase v1.Phase) harness.Condition {
	return harness.That("with treePhase "+string(phase), func(run *v1.AgentRun) bool { return run.Status.TreePhase == phase })
}

func TestAParentAnswersItsChildWhoseMessagesComeBeforeItsEnding(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("p", scriptSpec(`case $AGENTRUN_NAME:$AGENTRUN_TURN:$(cat) in
		p:1:*) agentrun spawn c work; agentrun wait ;;
		p:2:*) agentrun send c Blue; agentrun wait ;;
		p:*Success*) agentrun finish done ;;
		p:*) agentrun wait ;;
		p-c:1:*) agentrun ask "Which colour?" ;;
		p-c:2:*Blue*) agentrun send parent one; agentrun send parent two; echo three ;;
	esac`))
	ns.Succeeds("p")
	expect.Equal(t, "the parent's inputs", slices.Concat(inputsByTurn(ns.Transcript("p"))...), []string{
		"prompt: Begin.", "lifecycle p-c Blocked: Which colour?", "message p-c: one", "message p-c: two", "lifecycle p-c Success: three",
	})
}

func TestChildrenQueueAndTheirSuccessesArriveTogether(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := scriptSpec(`case $AGENTRUN_NAME:$AGENTRUN_TURN in
		p:1) agentrun spawn a 1 b 2 c 3; agentrun wait --until all_children ;;
		p:*) agentrun finish done ;;
		p-a:*) until [ -e /tmp/go ]; do sleep 0.2; done; echo 1 ;;
		*) cat "$AGENTRUN_PROMPT_FILE" ;;
	esac`)
	spec.Limits = &v1.Limits{MaxActiveChildren: new(int64(1))}
	ns.Run("p", spec)

	first := ns.Await("p-a", harness.Phase(v1.PhaseInProgress))
	for _, name := range []string{"p-b", "p-c"} {
		ns.Await(name, harness.Phase(v1.PhasePending), harness.Reason(v1.ReasonQueued))
		expect.Equal(t, "the pods of "+name, len(ns.Pods(name)), 0)
	}
	touchInPod(ns, first, "/tmp/go")

	expect.Equal(t, "the count of children", ns.Succeeds("p").Status.ChildrenDone, "3/3")
	expect.Equal(t, "the parent's inputs", inputsByTurn(ns.Transcript("p")),
		[][]string{{"prompt: Begin."}, {"lifecycle p-a Success: 1", "lifecycle p-b Success: 2", "lifecycle p-c Success: 3"}})
}

// touchInPod lets a script that waits for the file go on.
func touchInPod(ns *harness.Namespace, run *v1.AgentRun, file string) {
	ns.Kubectl("exec", ns.Pod(run).Name, "--container", "agent", "--", "touch", file)
}

func TestTheLongestNameWorksForARunAndItsDescendants(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	name := strings.Repeat("n", 63)
	spec := scriptSpec(`depth=$(cat "$AGENTRUN_PROMPT_FILE")
		if [ "$depth" = 0 ]; then
			echo "$AGENTRUN_NAME" >name
		elif [ "$AGENTRUN_TURN" = 1 ]; then
			agentrun spawn child-with-a-long-name $((depth - 1)); agentrun wait
		else
			agentrun merge child-with-a-long-name >&2; cat name
		fi`)
	spec.Prompt = "2"
	ns.Run(name, spec)
	grandchild := ns.Succeeds(name).Status.Result
	expect.Equal(t, "the grandchild's parent", ns.Await(ns.Await(grandchild).Spec.Parent).Spec.Parent, name)
	expect.Equal(t, "the grandchild's pods", len(ns.Pods(grandchild)), 1)
}

func TestKubectlGetShowsAWaitingTree(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("p", scriptSpec(`[ -n "$AGENTRUN_PARENT" ] || agentrun spawn c work; agentrun wait`))
	ns.Await("p-c", harness.Waiting())
	status := ns.Await("p", harness.Waiting()).Status

	header, row, _ := strings.Cut(ns.Kubectl("get", "agentruns", "p"), "\n")
	expect.Equal(t, "the header", fmt.Sprint(strings.Fields(header)), "[NAME PHASE TREE CHILDREN WATCHDOG AGE]")
	expect.Equal(t, "the row", strings.Fields(row)[:5],
		[]string{"p", "WaitingForEvents", "WaitingForEvents", "0/1", status.WatchdogDeadline.UTC().Format(time.RFC3339)})
	header, row, _ = strings.Cut(ns.Kubectl("get", "agentruns", "p", "-o", "wide"), "\n")
	expect.Equal(t, "the wide columns", fmt.Sprint(strings.Fields(header)[6:]), "[PARENT POD TOKENS COST USER MESSAGE]")
	expect.Text(t, "the wide row", row, status.Execution.PodName, "waiting for p-c")
	expect.Equal(t, "the selected runs", ns.Kubectl("get", "agentruns", "-o", "name", "--field-selector", "spec.parent=p,status.phase=WaitingForEvents"),
		"agentrun.agentrun.dev/p-c\n")
}
