package agentrun

import (
	"cmp"
	"errors"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	defaultIdleTimeoutSeconds = 1800
	maxIdleTimeoutSeconds     = 365 * 24 * 3600
	// watchdogLead leaves the agent time to act before its idle timeout.
	watchdogLead     = 30 * time.Second
	minWatchdogDelay = 5 * time.Second
)

// watchdogDelay is how long after the start of a wait the watchdog is due.
func watchdogDelay(askedSeconds int64, settings v1.WaitSettings) time.Duration {
	configured := int64(ptr.Deref(settings.IdleTimeoutSeconds, 0))
	timeout := cmp.Or(max(askedSeconds, 0), max(configured, 0), defaultIdleTimeoutSeconds)
	timeout = max(timeout, int64(ptr.Deref(settings.MinIdleTimeoutSeconds, 0)))
	return max(seconds(min(timeout, maxIdleTimeoutSeconds))-watchdogLead, minWatchdogDelay)
}

// yield ends a turn on an open call. Only the public variant makes a wait.
func (d *decision) yield(call *pb.ToolCall) {
	wait := call.GetWaitForEvents()
	if wait == nil {
		d.enter(v1.PhaseSuccess, v1.ReasonYielded, "the next event resumes the run")
		return
	}
	d.enter(v1.PhaseWaitingForEvents, "", "")
	since := d.stamp()
	d.status.Wait = &v1.Wait{
		ID:               cut(call.GetUse().GetId(), maxIDBytes),
		Since:            since,
		UntilAllChildren: wait.GetUntil() == pb.WaitForEvents_UNTIL_ALL_CHILDREN,
	}
	delay := watchdogDelay(wait.GetIdleTimeoutSeconds(), d.waitSettings())
	d.status.WatchdogDeadline = new(metav1.NewTime(since.Add(delay)))
}

func (d *decision) waitSettings() v1.WaitSettings {
	return ptr.Deref(d.status.Settings.Wait, v1.WaitSettings{})
}

func (d *decision) watchdogDue() bool {
	return d.status.WatchdogDeadline != nil && d.reached(d.status.WatchdogDeadline.Time)
}

// allChildrenDone reports whether a wait for all children has nothing left to wait for.
// That can come about without any event, as when the last to end is a grandchild.
func (d *decision) allChildrenDone() bool {
	return d.status.Wait != nil && d.status.Wait.UntilAllChildren && !d.self.hasMessagesComing() && d.self.childrenSettled()
}

var errNothingToWaitFor = errors.New("no child is still at work, and you have been told of every ending: " +
	"there is nothing to wait for until all_children")

// CheckWait refuses a wait for all children that only the watchdog could end.
// The agent has been given the inputs up to inputsThrough.
func CheckWait(node *Node, wait *pb.WaitForEvents, inputsThrough int64) error {
	inbox := node.Run.Status.Ledger.Inbox
	nothingToDeliver := inbox.Accepted <= max(inputsThrough, inbox.Taken) && !node.hasMessagesComing()
	if wait.GetUntil() == pb.WaitForEvents_UNTIL_ALL_CHILDREN && nothingToDeliver && node.childrenSettled() {
		return errNothingToWaitFor
	}
	return nil
}
