package invariants

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "agentrun.dev/agentrun/api/v1"
)

// Status returns what is wrong with one status. One that the operator has not written yet is fine.
func Status(s *v1.AgentRunStatus) error {
	if s.Phase == "" {
		return nil
	}
	var f findings
	f.phase(s)
	f.conditions(s)
	f.notification(s)
	f.inbox(s)
	f.family(s)
	f.bounds(s)
	return f.err()
}

var taskStates = map[v1.Phase]v1.TaskState{
	v1.PhasePending:          v1.TaskPending,
	v1.PhaseInProgress:       v1.TaskInProgress,
	v1.PhaseWaitingForEvents: v1.TaskInProgress,
	v1.PhaseBlocked:          v1.TaskBlocked,
	v1.PhaseSuccess:          v1.TaskSucceeded,
	v1.PhaseError:            v1.TaskFailed,
	v1.PhaseCancelled:        v1.TaskCancelled,
}

// yielded is the Success that stands for a wait while the feature gate is off.
func yielded(s *v1.AgentRunStatus) bool {
	return s.Phase == v1.PhaseSuccess && s.Reason == v1.ReasonYielded
}

func ended(s *v1.AgentRunStatus) bool { return s.Phase.Done() && !yielded(s) }

func (f *findings) phase(s *v1.AgentRunStatus) {
	want := taskStates[s.Phase]
	if yielded(s) {
		want = v1.TaskInProgress
	}
	f.require(want != "" && s.TaskState == want, "taskState is %q in the phase %s", s.TaskState, s.Phase)

	waiting := s.Phase == v1.PhaseWaitingForEvents
	f.require(waiting == (s.WatchdogDeadline != nil), "watchdogDeadline is %v in the phase %s", s.WatchdogDeadline, s.Phase)
	f.require(waiting == (s.Wait != nil), "wait is %v in the phase %s", s.Wait, s.Phase)
	if s.Wait != nil && s.WatchdogDeadline != nil {
		f.require(s.WatchdogDeadline.Sub(s.Wait.Since.Time) >= 5*time.Second, "watchdogDeadline is less than 5s into the wait")
	}
	f.require((s.Phase == v1.PhaseBlocked) == (s.BlockedAction != nil), "blockedAction is %v in the phase %s", s.BlockedAction, s.Phase)
	f.require(s.Result == "" || ended(s), "result is set in the phase %s", s.Phase)
	f.require(s.Reason != "" || !s.Phase.Done(), "reason is empty in the phase %s", s.Phase)
	f.require(s.Obstacle == nil || !ended(s), "obstacle is set in the phase %s", s.Phase)

	open := s.Turn != nil && s.Turn.State != v1.TurnEnded
	f.require(s.Phase == v1.PhasePending || open == (s.Phase == v1.PhaseInProgress), "turn is %v in the phase %s", s.Turn, s.Phase)
	f.require((s.Turn == nil) == (s.LastResume == nil), "only one of turn and lastResume is set")
	f.require(s.Usage.Turns == int64(turnNumber(s)), "usage.turns is %d in turn %d", s.Usage.Turns, turnNumber(s))
	f.require(s.Execution == nil || s.Settings != nil, "execution is set, and settings is not")
	f.require(s.Phase != v1.PhaseCancelled || s.Execution == nil || s.Execution.State == v1.ExecutionEnded, "execution still counts after a cancel")
}

func (f *findings) conditions(s *v1.AgentRunStatus) {
	succeeded := metav1.ConditionUnknown
	if ended(s) {
		succeeded = truth(s.Phase == v1.PhaseSuccess)
	}
	is := func(kind string, want metav1.ConditionStatus) {
		f.require(meta.IsStatusConditionPresentAndEqual(s.Conditions, kind, want), "the condition %s is not %s in the phase %s", kind, want, s.Phase)
	}
	onlyIf := func(kind string, holds bool) {
		f.require((meta.FindStatusCondition(s.Conditions, kind) != nil) == holds, "the condition %s is wrongly present or absent in the phase %s", kind, s.Phase)
	}
	is(v1.ConditionDone, truth(s.Phase.Done()))
	is(v1.ConditionSucceeded, succeeded)
	onlyIf(v1.ConditionReconciling, succeeded == metav1.ConditionUnknown)
	onlyIf(v1.ConditionStalled, succeeded == metav1.ConditionFalse)
	if !ended(s) || !s.TreePhase.Done() {
		is(v1.ConditionTreeDone, metav1.ConditionFalse)
	}
	if e := s.Execution; e == nil || e.State != v1.ExecutionEnded {
		is(v1.ConditionSetupComplete, truth(e != nil && e.State != v1.ExecutionStarting))
	}
	for _, condition := range s.Conditions {
		f.require(condition.ObservedGeneration == s.ObservedGeneration, "the condition %s is of another generation", condition.Type)
	}
}

func truth(holds bool) metav1.ConditionStatus {
	if holds {
		return metav1.ConditionTrue
	}
	return metav1.ConditionFalse
}

func (f *findings) notification(s *v1.AgentRunStatus) {
	var kind, want v1.NotificationKind
	if s.Notification != nil {
		kind = s.Notification.Kind
	}
	switch {
	case s.Phase == v1.PhaseBlocked, ended(s) && s.Reason != v1.ReasonNoInitialTurn:
		want = v1.NotificationKind(s.Phase)
	case s.Obstacle != nil && s.Obstacle.Announced && kind != "":
		want = v1.NotifyCannotStart
	}
	f.require(kind == want, "notification is %q in the phase %s (%s)", kind, s.Phase, s.Reason)
}

func (f *findings) inbox(s *v1.AgentRunStatus) {
	inbox := s.Ledger.Inbox
	f.require(inbox.Taken <= inbox.Accepted, "the inbox has given %d inputs of %d", inbox.Taken, inbox.Accepted)
	f.require((inbox.Head == "") == (inbox.Accepted == 0), "the inbox has the head %q with %d inputs", inbox.Head, inbox.Accepted)
	f.require(inbox.PendingBytes == 0 || inbox.Taken < inbox.Accepted, "the inbox has pending bytes and no pending input")
	f.require(s.Turn == nil || s.Turn.InputsThrough <= inbox.Taken, "turn begins with inputs that the inbox has not given")
	for _, mark := range []*v1.InputMark{inbox.Direct, inbox.Event, inbox.Success} {
		f.require(mark == nil || inbox.Taken < mark.Number && mark.Number <= inbox.Accepted, "the inbox marks %v, which is not pending", mark)
	}
}

func (f *findings) family(s *v1.AgentRunStatus) {
	names, done := sets.New[string](), 0
	for _, child := range s.Children {
		names.Insert(child.Name)
		if child.Done {
			done++
		}
	}
	f.require(names.Len() == len(s.Children), "children lists a name twice")
	want := ""
	if len(s.Children) > 0 {
		want = fmt.Sprintf("%d/%d", done, len(s.Children))
	}
	f.require(s.ChildrenDone == want, "childrenDone is %q, and children makes it %q", s.ChildrenDone, want)

	precedence := []v1.Phase{v1.PhaseInProgress, v1.PhaseBlocked, v1.PhaseWaitingForEvents, v1.PhaseError, v1.PhaseCancelled, v1.PhaseSuccess}
	own, tree := max(slices.Index(precedence, s.Phase), 0), slices.Index(precedence, s.TreePhase)
	f.require(0 <= tree && tree <= own && (tree > 0 || s.Wait == nil), "treePhase is %q in the phase %s", s.TreePhase, s.Phase)

	endings := s.Ledger.Endings
	for i := 1; i < len(endings); i++ {
		f.require(endings[i].Number == endings[i-1].Number+1, "endings skips from %d to %d", endings[i-1].Number, endings[i].Number)
	}
}

func (f *findings) bounds(s *v1.AgentRunStatus) {
	text := func(field, value string, limit int) {
		f.require(len(value) <= limit && utf8.ValidString(value), "%s is not UTF-8 of at most %d bytes", field, limit)
	}
	line := func(field, value string) {
		text(field, value, 1<<10)
		f.require(!strings.ContainsFunc(value, unicode.IsControl), "%s holds a control character", field)
	}
	text("reason", s.Reason, 64)
	text("result", s.Result, 16<<10)
	line("message", s.Message)
	line("activity", s.Activity)
	if s.Wait != nil {
		text("wait.id", s.Wait.ID, 256)
	}
	if s.BlockedAction != nil {
		text("blockedAction.id", s.BlockedAction.ID, 256)
		text("blockedAction.text", s.BlockedAction.Text, 16<<10)
	}
	if s.Notification != nil {
		line("notification.message", s.Notification.Message)
	}
	if s.Obstacle != nil {
		line("obstacle.message", s.Obstacle.Message)
	}
	if s.Execution != nil {
		text("execution.podName", s.Execution.PodName, 63)
		line("execution.loss", s.Execution.Loss)
	}
	for _, ending := range s.Ledger.Endings {
		text("an ending's text", ending.Text, 16<<10)
	}
	f.require(len(s.Ledger.Endings) <= 8 && len(s.Ledger.Inbox.Receipts) <= v1.MaxReceipts && len(s.Children) <= v1.MaxChildren, "a list is too long")
}
