package display

import (
	"cmp"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
)

// CompareNames sorts as kubectl does.
func CompareNames(a, b *v1.AgentRun) int {
	return cmp.Or(cmp.Compare(a.Namespace, b.Namespace), cmp.Compare(a.Name, b.Name))
}

// Notice is a run's notification, or stands in for that of an obstacle that needs
// a person and is not announced yet. It is nil if there is nothing to hear of.
func Notice(run *v1.AgentRun) *v1.Notification {
	if obstacle := run.Status.Obstacle; run.Status.Notification == nil && obstacle != nil && NeedsPerson(run) {
		return &v1.Notification{Kind: v1.NotifyCannotStart, Message: "cannot start: " + obstacle.Message, Time: obstacle.Since}
	}
	return run.Status.Notification
}

// Inbox returns the runs that have a Notice: those that need a person first,
// then failures, then the rest, and the newest first among each.
func Inbox(runs []*v1.AgentRun) []*v1.AgentRun {
	inbox := slices.DeleteFunc(slices.Clone(runs), func(run *v1.AgentRun) bool { return Notice(run) == nil })
	slices.SortFunc(inbox, func(a, b *v1.AgentRun) int {
		first, second := Notice(a), Notice(b)
		return cmp.Or(cmp.Compare(urgency(first.Kind), urgency(second.Kind)), second.Time.Compare(first.Time.Time), CompareNames(a, b))
	})
	return inbox
}

func urgency(kind v1.NotificationKind) int {
	switch kind {
	case v1.NotifyBlocked:
		return 0
	case v1.NotifyCannotStart:
		return 1
	case v1.NotifyError:
		return 2
	case v1.NotifySuccess, v1.NotifyCancelled:
	}
	return 3
}
