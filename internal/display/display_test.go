package display_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func run(name string, status v1.AgentRunStatus) *v1.AgentRun {
	return &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: name}, Status: status}
}

func names(runs []*v1.AgentRun) string {
	var all []string
	for _, run := range runs {
		all = append(all, run.Name)
	}
	return strings.Join(all, " ")
}

func equal[T comparable](t *testing.T, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %#v, want %#v", got, want)
	}
}

func TestWaitingIsABlueHourglassUnlikeAnyOtherPhase(t *testing.T) {
	equal(t, display.LookOf(v1.PhaseWaitingForEvents), display.Look{Icon: "⧗", Colour: display.Blue, Label: "Waiting", Rank: 2})
	equal(t, display.LookOf(v1.PhaseSuccess).Colour, display.Green)
	equal(t, display.LookOf(v1.PhaseInProgress).Colour, display.Magenta)
	equal(t, display.LookOf(v1.PhaseBlocked).Colour, display.Yellow)
	distinct := map[string]bool{}
	for _, look := range display.Looks {
		distinct[look.Icon], distinct[look.Label] = true, true
	}
	equal(t, len(distinct), 2*len(display.Looks))
	equal(t, display.LookOf("Paused").Label, "Paused")
}

func TestAnOrchestratorsBadgeIsItsTreePhase(t *testing.T) {
	equal(t, display.Badge(run("p", v1.AgentRunStatus{Phase: v1.PhaseSuccess, TreePhase: v1.PhaseBlocked, Children: []v1.Child{{}}})), v1.PhaseBlocked)
	equal(t, display.Badge(run("a", v1.AgentRunStatus{Phase: v1.PhasePending, TreePhase: v1.PhaseInProgress})), v1.PhasePending)
}

func TestChildrenSortBlockedFailedUnfinishedAndThenTheRest(t *testing.T) {
	var children []*v1.AgentRun
	for i, phase := range []v1.Phase{v1.PhaseSuccess, v1.PhaseCancelled, v1.PhaseSuccess, v1.PhaseWaitingForEvents,
		v1.PhaseInProgress, v1.PhasePending, v1.PhaseWaitingForEvents, v1.PhaseError, v1.PhaseBlocked} {
		children = append(children, run(fmt.Sprint(i), v1.AgentRunStatus{Phase: phase}))
	}
	slices.SortFunc(children, display.NeedsAmong(children).CompareChildren)
	equal(t, names(children), "8 7 3 4 5 6 0 1 2")
}

func TestTheInboxPutsThoseThatNeedAPersonFirst(t *testing.T) {
	runs := []*v1.AgentRun{run("quiet", v1.AgentRunStatus{})}
	for i, kind := range []v1.NotificationKind{v1.NotifyBlocked, v1.NotifyCannotStart, v1.NotifyError, v1.NotifySuccess, v1.NotifyCancelled} {
		runs = append(runs, run(string(kind), v1.AgentRunStatus{Notification: &v1.Notification{Kind: kind, Time: metav1.Unix(int64(i), 0)}}))
	}
	equal(t, names(display.Inbox(runs)), "Blocked CannotStart Error Cancelled Success")
}

func TestAForestHoldsEachRunOnceWhateverItsParent(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		runs := make([]*v1.AgentRun, 8)
		for i := range runs {
			runs[i] = run(fmt.Sprint(i), v1.AgentRunStatus{})
			runs[i].Spec.Parent = fmt.Sprint(random.IntN(10))
		}
		var shown []*v1.AgentRun
		for _, tree := range display.Forest(runs) {
			shown = append(shown, tree.Runs()...)
		}
		slices.SortFunc(shown, display.CompareNames)
		equal(t, names(shown), names(runs))
	}
}

func TestAWaitingRunShowsWhatItWaitsForAndUntilWhen(t *testing.T) {
	now := time.Date(2027, 1, 1, 12, 0, 0, 0, time.FixedZone("", 3600))
	for want, left := range map[string]time.Duration{
		"12:01:30 (in 90s)":   90 * time.Second,
		"11:59:00 (in 0s)":    -time.Minute,
		"Jan 4 12:00 (in 3d)": 72 * time.Hour,
	} {
		waiting := run("p", v1.AgentRunStatus{Phase: v1.PhaseWaitingForEvents, Message: "waiting for a", WatchdogDeadline: &metav1.Time{Time: now.Add(left).UTC()}})
		equal(t, display.Until(waiting, now), want)
		equal(t, display.Detail(waiting), "waiting for a")
	}
}

func TestUnreportedTokensAreAbsentAndNotZero(t *testing.T) {
	equal(t, display.Tokens(v1.Usage{}), "")
	for total, want := range map[int64]string{0: "0", 1250: "1.2k", 999_999: "1.0M"} {
		equal(t, display.Tokens(v1.Usage{TotalTokens: &total}), want)
	}
}

func TestOnlyTheMarkerEndsTheSetupDisplay(t *testing.T) {
	equal(t, display.InSetup(true, &pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{}}}), true)
	equal(t, display.InSetup(true, &pb.Entry{Kind: &pb.Entry_SetupPhaseEnded{SetupPhaseEnded: &pb.SetupPhaseEnded{}}}), false)
	equal(t, display.InSetup(false, &pb.Entry{Kind: &pb.Entry_ExecutionStarted{ExecutionStarted: &pb.ExecutionStarted{}}}), true)
}

func TestARunThatNeedsAPersonMarksItsAncestorsAndSortsFirst(t *testing.T) {
	child := func(name, parent string, status v1.AgentRunStatus) *v1.AgentRun {
		child := run(name, status)
		child.Spec.Parent = parent
		return child
	}
	working := v1.AgentRunStatus{Phase: v1.PhaseInProgress}
	held := func(reason string) v1.AgentRunStatus {
		return v1.AgentRunStatus{Obstacle: &v1.Obstacle{Reason: reason}}
	}
	runs := []*v1.AgentRun{
		child("root", "", working), child("busy", "root", working), child("failed", "root", v1.AgentRunStatus{Phase: v1.PhaseError}),
		child("middle", "root", working), child("asks", "middle", v1.AgentRunStatus{Phase: v1.PhaseBlocked}),
		child("stuck", "root", held(v1.ReasonSecretNotFound)), child("waits-for-a-node", "root", held(v1.ReasonUnschedulable)),
		child("x", "y", working), child("y", "x", working), child("z", "x", held(v1.ReasonParentCycle)),
	}
	needs := display.NeedsAmong(runs)
	equal(t, names(needs.Of(runs[0])), "asks stuck")
	equal(t, names(needs.Of(runs[8])), "z")
	equal(t, names(display.Forest(runs)[0].Runs()), "root middle asks stuck failed busy waits-for-a-node")
}

func TestLongNamesKeepThePartThatDiffers(t *testing.T) {
	const long = "fix-flaky-tests-in-package-of-the-storage-layer"
	for at := range len(long) + 1 {
		var siblings []string
		for i := range 30 {
			siblings = append(siblings, fmt.Sprintf("p-%s%02d%s", long[:at], i, long[at:]))
		}
		distinct := map[string]bool{}
		for _, label := range display.Labels("p", siblings) {
			distinct[label] = true
			equal(t, len([]rune(label)) <= 24, true)
		}
		equal(t, len(distinct), len(siblings))
	}
	equal(t, display.Labels("p", []string{"p-a"})["p-a"], "a")
}
