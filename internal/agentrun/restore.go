package agentrun

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// restorePatience is how long a restored run waits for the rest of its tree,
	// since a backup tool creates the runs one by one and in any order.
	restorePatience = 10 * time.Minute
	// missingDataInterval paces the looks for a run's data, which an administrator may copy back.
	missingDataInterval = time.Minute
	// podOfEarlierLife is a UID that no pod has.
	podOfEarlierLife types.UID = "restored"
)

// Backup is what the store holds of a run that AwaitsRestore.
type Backup struct {
	// Status is the last that was saved, or nil if there is none.
	Status *v1.AgentRunStatus
	// SavedAt is when that was.
	SavedAt time.Time
	// Entries are the transcript's inputs and starts of turns, after the segments that Status knows of.
	Entries []*pb.Entry
	// Fault is why the store cannot be read.
	Fault string
}

// AwaitsRestore reports whether a run's annotation says that it has lived before,
// and its status has not been brought back yet. Such a run does nothing, and is part of no tree.
func AwaitsRestore(run *v1.AgentRun) bool {
	if run.Status.Ledger.UID == run.UID {
		return false
	}
	id := AnnotatedID(run)
	return id != "" && id != run.UID
}

// restore brings back the saved status, or holds the run. The next decision goes on from there.
func (d *decision) restore() {
	if d.Backup.Status == nil {
		d.holdForBackup()
		return
	}
	s := d.status
	*s = *d.Backup.Status.DeepCopy()
	s.Ledger.UID, s.Ledger.Restore = d.self.Run.UID, &v1.Restore{ID: AnnotatedID(d.self.Run), Time: d.stamp()}
	// These name messages by UIDs and resourceVersions that mean nothing now.
	d.forgetReceipts()
	s.Ledger.LastSent = nil
	for i := range s.Children {
		s.Children[i].Restoring = true
	}
	if s.Phase == v1.PhaseInProgress && !s.Turn.Paused {
		// The time in which the run did not exist is no working time.
		s.Usage.WorkingSeconds += int64(max(d.Backup.SavedAt.Sub(s.Turn.Since.Time), 0) / time.Second)
		s.Turn.Since = d.stamp()
	}
	if s.Execution != nil {
		d.catchUp(d.Backup.Entries)
	}
	if d.hasWorker() {
		// The next decision finds that pod gone, and treats it as one that was drained.
		s.Execution.PodUID = podOfEarlierLife
	}
	meta.RemoveStatusCondition(&s.Conditions, v1.ConditionKept)
	d.summarise()
}

func (d *decision) holdForBackup() {
	if d.status.Ledger.UID != "" {
		// A backup tool has written the old status, which may be older than the store's.
		*d.status = v1.AgentRunStatus{Phase: v1.PhasePending}
	}
	d.fault = &Fault{Reason: v1.ReasonDataNotFound, Message: fmt.Sprintf(
		"this run comes from a backup, and the store has none of its data: restore the store, or run it afresh with `kubectl annotate -n %s agentrun %s %s-`",
		d.self.Run.Namespace, d.self.Run.Name, v1.IDAnnotation)}
	retry := missingDataInterval
	if d.Backup.Fault != "" {
		d.fault = &Fault{Reason: v1.ReasonStoreUnavailable, Message: "cannot read the data of this run, which comes from a backup: " + d.Backup.Fault}
		retry = retryInterval
	}
	d.obeyCancel()
	d.reached(d.now.Add(retry))
	d.summarise()
}

// catchUp adds what the worker did after the status was last saved. Status is saved
// a moment after it is written, so a cluster that is lost at once leaves the transcript
// ahead. Without this, new inputs would get numbers that the transcript has already.
func (d *decision) catchUp(entries []*pb.Entry) {
	s, inbox := d.status, d.inbox()
	turn := turnNumber(s)
	for _, entry := range entries {
		turn = max(turn, entry.GetTurnStarted().GetNumber())
		if input := entry.GetInput(); input.GetNumber() > inbox.Accepted {
			inbox.Accepted = input.GetNumber()
			d.plan.Inputs = append(d.plan.Inputs, input)
			d.noteHeard(input)
		}
		d.take(entry.GetInput().GetNumber())
	}
	if turn > turnNumber(s) && inbox.Taken > 0 {
		// If the transcript has the turn's ending too, the next worker only reports that.
		d.enter(v1.PhaseInProgress, "", "")
		s.Usage.Turns, s.LastResume = int64(turn), &v1.Resume{Cause: v1.CauseUserInput}
		s.Turn = &v1.Turn{Number: turn, State: v1.TurnInterrupted, Since: d.stamp(), InputsThrough: inbox.Taken}
	}
}

// noteHeard keeps a child's ending that is in the transcript from being heard again.
func (d *decision) noteHeard(input *pb.Input) {
	child, ending, _ := strings.Cut(input.GetId(), "/")
	number, err := strconv.ParseInt(ending, 10, 32)
	for i := range d.status.Children {
		if entry := &d.status.Children[i]; err == nil && string(entry.UID) == child {
			entry.Heard = max(entry.Heard, int32(number))
		}
	}
}

// awaitsAncestors holds a restored child still until the runs above it are back, since
// their limits and cancels bind it, and its endings go to its parent.
func (d *decision) awaitsAncestors() bool {
	return d.self.Root().Run.Spec.Parent != "" && d.restoreIsRecent()
}

func (d *decision) restoreIsRecent() bool {
	restore := d.status.Ledger.Restore
	return restore != nil && !d.reached(restore.Time.Add(restorePatience))
}

// WasRestored reports whether a status write brought back a saved status. What that status tells of is not news.
func WasRestored(before, after *v1.AgentRunStatus) bool {
	return after.Ledger.Restore != nil && before.Ledger.UID != after.Ledger.UID
}

// IsNewlyRestored reports whether more runs of a restored run's tree may still come back.
func IsNewlyRestored(run *v1.AgentRun, now time.Time) bool {
	restore := run.Status.Ledger.Restore
	return restore != nil && now.Before(restore.Time.Add(restorePatience))
}
