package controllers

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/log"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var (
	errNoSuchRun = errors.New("it does not exist")
	errNotStored = errors.New("its conversation is not stored yet")
)

// copyHandoff gives a run its own copy of its source, so that the source may go.
func (r *Runs) copyHandoff(ctx context.Context, run *v1.AgentRun) agentrun.HandoffCopy {
	spec := run.Spec.Handoff
	source, plan := "the AgentRun "+strconv.Quote(spec.FromRun), r.planFromRun
	if spec.Upload != "" {
		source, plan = "the upload", r.planFromUpload
	}
	receipt, err := r.Store.HandOver(ctx, store.OwnerOf(run), func() (*pb.HandoffPlan, error) { return plan(ctx, run) })
	if err != nil {
		fault := handoffFault(ctx, err)
		fault.Message = fmt.Sprintf("cannot take over from %s: %s", source, fault.Message)
		return agentrun.HandoffCopy{Fault: fault}
	}
	// Whoever may view the run can read the id, so it serves no second one.
	if upload := uploadOf(run); store.IsLiveUpload(upload.UID, r.Clock.Now()) {
		if err := r.Store.Remove(ctx, upload); err != nil {
			log.FromContext(ctx).Error(err, "Cannot remove a used upload, which is left to expire")
		}
	}
	return agentrun.HandoffCopy{Receipt: receipt}
}

func handoffFault(ctx context.Context, err error) *agentrun.Fault {
	final := &agentrun.Fault{Message: err.Error(), Final: true}
	switch {
	case errors.Is(err, agentrun.ErrNoExchange):
		final.Reason = v1.ReasonNoExchange
	case errors.Is(err, errNoSuchRun), errors.Is(err, store.ErrNoUpload):
		final.Reason = v1.ReasonSourceNotFound
	case errors.Is(err, store.ErrOverLimit):
		final.Reason = v1.ReasonLimitReached
	case errors.Is(err, store.ErrDamaged):
		final.Reason, final.Message = v1.ReasonSourceUnavailable, "it was deleted during the copy, or is damaged: "+err.Error()
	default:
		log.FromContext(ctx).Error(err, "Cannot copy a handoff's source yet")
		return &agentrun.Fault{Reason: v1.ReasonSourceUnavailable, Message: store.Cause(err)}
	}
	return final
}

func uploadOf(run *v1.AgentRun) store.Owner {
	return store.Owner{Namespace: run.Namespace, UID: types.UID(run.Spec.Handoff.Upload)}
}

func (r *Runs) planFromUpload(ctx context.Context, run *v1.AgentRun) (*pb.HandoffPlan, error) {
	upload := uploadOf(run)
	handoff, err := r.Store.Upload(ctx, upload, r.Clock.Now())
	if err != nil {
		return nil, err
	}
	plan, summary, err := r.readSource(ctx, upload, 0)
	if err != nil {
		return nil, err
	}
	plan.BlobOwner = string(upload.UID)
	return r.closePlan(plan, summary, handoff)
}

func (r *Runs) planFromRun(ctx context.Context, run *v1.AgentRun) (*pb.HandoffPlan, error) {
	source, err := getIfExists[v1.AgentRun](ctx, r.Live, sibling(run, run.Spec.Handoff.FromRun))
	if err != nil || source == nil {
		return nil, cmp.Or(err, errNoSuchRun)
	}
	plan, summary, err := r.readSource(ctx, store.OwnerOf(source), source.Status.Ledger.Segments)
	if err != nil {
		return nil, err
	}
	if begun := summary.HasExchange(); !begun && source.Status.Phase == v1.PhaseInProgress || begun && agentrun.AwaitsHandoff(source) {
		return nil, errNotStored
	}
	tree := store.Owner{Namespace: source.Namespace, UID: agentrun.TreeUID(source)}
	plan.BlobOwner, plan.Checkpoint = string(tree.UID), cmp.Or(summary.Checkpoint, source.Status.Ledger.BaseCheckpoint)

	// What the source was handed itself, and has not moved on from, is passed on.
	handoff := cmp.Or(proto.CloneOf(summary.Handoff), &pb.Handoff{})
	handoff.Source, handoff.Active = "AgentRun "+source.Name, agentrun.ActiveSource(source)
	if summary.Turn > 0 {
		handoff.AgentSession = nil
	}
	if plan.Checkpoint != "" {
		manifest, err := r.Store.Manifest(ctx, tree, plan.Checkpoint)
		if err != nil {
			return nil, err
		}
		handoff.WorkspaceChanges = !manifest.GetUntouched()
	}
	return r.closePlan(plan, summary, handoff)
}

// readSource begins a plan with the source's transcript as it stands.
func (r *Runs) readSource(ctx context.Context, source store.Owner, knownSegments int64) (*pb.HandoffPlan, transcript.Summary, error) {
	plan := &pb.HandoffPlan{TranscriptOwner: string(source.UID)}
	var summary transcript.Summary
	for segment, err := range r.Store.Segments(ctx, source, 0, knownSegments) {
		if err != nil {
			return nil, summary, err
		}
		plan.Segments++
		for _, entry := range segment.GetEntries() {
			summary.Add(entry)
			plan.SessionCheckpoint = cmp.Or(entry.GetSessionCheckpoint().GetFiles().GetId(), plan.SessionCheckpoint)
		}
	}
	return plan, summary, nil
}

func (r *Runs) closePlan(plan *pb.HandoffPlan, summary transcript.Summary, handoff *pb.Handoff) (_ *pb.HandoffPlan, err error) {
	if !summary.HasExchange() {
		return nil, agentrun.ErrNoExchange
	}
	closing := &pb.Segment{Entries: summary.HandOver(handoff)}
	for _, entry := range closing.Entries {
		entry.Time = timestamppb.New(r.Clock.Now())
	}
	plan.Closing, err = proto.Marshal(closing)
	return plan, err
}
