package reclaim

import (
	"context"
	"slices"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// history is what the first segments of a transcript say about blobs.
type history struct {
	segments int64
	// recorded holds the checkpoints in order, apart from those that have been freed.
	recorded []record
	// handedOver holds the blobs of the latest handoff.
	handedOver []string
	endedTurn  int32
	// repeatsPacks is set if the latest worker may store a pack again that has become needless.
	repeatsPacks bool

	// joined is how many segments there were when they were last joined.
	joined int64
}

// record is a checkpoint in a transcript. A later one of the same series replaces it.
type record struct {
	series, checkpoint string
	segment            int64
}

const workspaceSeries = "workspace"

func (r *Reclaimer) history(run *v1.AgentRun) *history {
	if known, ok := r.histories.Get(run.UID); ok {
		return known.(*history)
	}
	fresh := &history{}
	r.histories.Add(run.UID, fresh)
	return fresh
}

// read brings a history up to the run's status, and with toEnd, to the end of the transcript.
func (r *Reclaimer) read(ctx context.Context, run *v1.AgentRun, toEnd bool) (*history, error) {
	h := r.history(run)
	if !toEnd && h.segments >= run.Status.Ledger.Segments {
		return h, nil
	}
	for segment, err := range r.store.Segments(ctx, store.OwnerOf(run), h.segments, run.Status.Ledger.Segments) {
		if err != nil {
			return nil, err
		}
		h.segments++
		for _, entry := range segment.GetEntries() {
			h.add(entry)
		}
	}
	return h, nil
}

func (h *history) add(entry *pb.Entry) {
	switch kind := entry.GetKind().(type) {
	case *pb.Entry_Checkpoint:
		h.note(workspaceSeries, kind.Checkpoint.GetId())
	case *pb.Entry_SessionCheckpoint:
		h.note("session of "+kind.SessionCheckpoint.GetName(), kind.SessionCheckpoint.GetFiles().GetId())
	case *pb.Entry_Handoff:
		h.handedOver = []string{kind.Handoff.GetSnapshot().GetPackBlob(), kind.Handoff.GetAgentSession().GetFileBlob()}
		h.endedTurn = 0
	case *pb.Entry_TurnEnded:
		h.endedTurn = kind.TurnEnded.GetNumber()
	case *pb.Entry_ExecutionStarted:
		h.repeatsPacks = kind.ExecutionStarted.GetVersion() == ""
	}
}

func (h *history) note(series, checkpoint string) {
	if checkpoint != "" {
		h.recorded = append(h.recorded, record{series, checkpoint, h.segments})
	}
}

// split parts the checkpoints that a later one has replaced, within so many segments, from the rest.
func (h *history) split(segments int64) (replaced, current []string) {
	seen := map[string]bool{}
	for _, record := range slices.Backward(h.recorded) {
		if seen[record.series] {
			replaced = append(replaced, record.checkpoint)
			continue
		}
		current, seen[record.series] = append(current, record.checkpoint), record.segment <= segments
	}
	return replaced, current
}
