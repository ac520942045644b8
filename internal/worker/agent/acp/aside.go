package acp

import (
	"context"
	"time"

	"agentrun.dev/agentrun/internal/worker/agent/acp/modelproxy"
	"agentrun.dev/agentrun/internal/worker/agent/acp/toolserver"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// shortLull is the silence after which all that the agent has written counts as read.
	shortLull = time.Millisecond
	// longLull is that while more is known to be on its way, such as the rest of a replay.
	longLull = 250 * time.Millisecond
)

// aside is a call that came by another way than standard output. It can overtake
// what the agent wrote there before, so it waits for a lull. One field is set.
type aside struct {
	tool, check *toolserver.Call
	model       *modelproxy.Call
}

// sideChannels offer either the next aside, or the time for the one that waits.
type sideChannels struct {
	tools, checks <-chan toolserver.Call
	model         <-chan modelproxy.Call
	due           <-chan time.Time
}

func (t *turn) sideChannels() sideChannels {
	r := t.running
	switch {
	case r.aside != nil && (r.replaying || r.aside.tool != nil && !r.announcedServedCall()):
		return sideChannels{due: time.After(longLull)}
	case r.aside != nil:
		return sideChannels{due: time.After(shortLull)}
	}
	side := sideChannels{tools: r.server.Calls, checks: r.server.Checks}
	if t.proxy != nil {
		side.model = t.proxy.Calls
	}
	return side
}

func (r *running) announcedServedCall() bool {
	for _, call := range r.calls {
		if call.served {
			return true
		}
	}
	return false
}

func (f *follower) onAside(ctx context.Context) (*pb.TurnEnded, error) {
	call := f.running.aside
	f.running.aside = nil
	switch {
	case call.tool != nil:
		return nil, f.onCall(ctx, *call.tool)
	case call.check != nil:
		return f.onCheck(ctx, *call.check)
	default:
		return nil, f.onModelCall(ctx, *call.model)
	}
}
