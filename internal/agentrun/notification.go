package agentrun

import (
	"cmp"
	"slices"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	// obstaclePatience is how long a run is held up before it tells anyone.
	obstaclePatience = time.Minute
	// maxUnheardEndings bounds status: a child with this many is not brought back
	// until its parent has stored them.
	maxUnheardEndings = 2
)

// announceEnding runs once the phase is final. If pending input has begun a new turn in
// the same decision, enter has cleared d.ended, and nobody is told of the ending.
func (d *decision) announceEnding() {
	if !d.ended {
		return
	}
	s := d.status
	text := cmp.Or(s.Result, s.Message)
	if s.BlockedAction != nil {
		text = s.BlockedAction.Text
	}
	// The kinds of notification are named after the phases.
	d.announce(v1.NotificationKind(s.Phase), text)
}

// trackObstacle keeps status.obstacle, and announces one that lasts.
func (d *decision) trackObstacle() {
	s := d.status
	if d.fault == nil || finished(s) {
		s.Obstacle = nil
		if s.Notification != nil && s.Notification.Kind == v1.NotifyCannotStart {
			s.Notification = nil
		}
		return
	}
	if s.Obstacle == nil {
		s.Obstacle = &v1.Obstacle{Since: d.stamp()}
	}
	s.Obstacle.Reason, s.Obstacle.Message = d.fault.Reason, line(d.fault.Message)
	if !s.Obstacle.Announced && s.Notification == nil && !d.parentIsBehind() && d.reached(s.Obstacle.Since.Add(obstaclePatience)) {
		s.Obstacle.Announced = true
		text := "cannot start: "
		if d.stalled {
			text = "cannot go on: "
		}
		d.announce(v1.NotifyCannotStart, text+s.Obstacle.Message)
	}
}

// announce sets the run's notification, and leaves an ending for its parent.
func (d *decision) announce(kind v1.NotificationKind, text string) {
	s := d.status
	s.Notification = &v1.Notification{Kind: kind, Message: line(text), Time: d.stamp()}
	d.queueNotification()
	if d.self.Parent == nil {
		return
	}
	ending := v1.Ending{Number: lastEnding(d.self.Run) + 1, Phase: s.Phase, Text: cut(text, maxResultBytes), MessagesSent: s.Usage.MessagesSent}
	s.Ledger.Endings = append(d.unheardByParent(), ending)
}

func (d *decision) unheardByParent() []v1.Ending {
	entry, _ := d.self.entry()
	if entry == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(d.status.Ledger.Endings), func(ending v1.Ending) bool { return ending.Number <= entry.Heard })
}

func (d *decision) parentIsBehind() bool {
	return len(d.unheardByParent()) >= maxUnheardEndings
}

func lastEnding(run *v1.AgentRun) int32 {
	endings := run.Status.Ledger.Endings
	if len(endings) == 0 {
		return 0
	}
	return endings[len(endings)-1].Number
}
