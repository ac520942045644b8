// Package handoff copies a conversation, from an upload or from another run, to the run that takes it over.
package handoff

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strconv"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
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

// Copier makes copies. Each can be repeated after a crash at any point.
type Copier struct {
	Store *store.Store
	// Lookup returns a run as the API server has it, or nil.
	Lookup func(ctx context.Context, key types.NamespacedName) (*v1.AgentRun, error)
	Clock  clock.PassiveClock
}

// Copy gives a run its own copy of its source, so that the source may go.
func (c Copier) Copy(ctx context.Context, run *v1.AgentRun) agentrun.HandoffCopy {
	spec := run.Spec.Handoff
	source, plan := "the AgentRun "+strconv.Quote(spec.FromRun), c.planFromRun
	if spec.Upload != "" {
		source, plan = "the upload", c.planFromUpload
	}
	receipt, err := c.Store.HandOver(ctx, store.OwnerOf(run), func() (*pb.HandoffPlan, error) { return plan(ctx, run) })
	if err != nil {
		fault := faultOf(ctx, err)
		fault.Message = fmt.Sprintf("cannot take over from %s: %s", source, fault.Message)
		return agentrun.HandoffCopy{Fault: fault}
	}
	// Whoever may view the run can read the id, so it serves no second one.
	if upload := uploadOf(run); store.IsLiveUpload(upload.UID, c.Clock.Now()) {
		if err := c.Store.Remove(ctx, upload); err != nil {
			log.FromContext(ctx).Error(err, "Cannot remove a used upload, which is left to expire")
		}
	}
	return agentrun.HandoffCopy{Receipt: receipt}
}

func faultOf(ctx context.Context, err error) *agentrun.Fault {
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

func (c Copier) planFromUpload(ctx context.Context, run *v1.AgentRun) (*pb.HandoffPlan, error) {
	upload := uploadOf(run)
	handoff, err := c.Store.Upload(ctx, upload, c.Clock.Now())
	if err != nil {
		return nil, err
	}
	plan, summary, err := c.readSource(ctx, upload, 0)
	if err != nil {
		return nil, err
	}
	plan.BlobOwner = string(upload.UID)
	return c.closePlan(plan, summary, handoff)
}

func (c Copier) planFromRun(ctx context.Context, run *v1.AgentRun) (*pb.HandoffPlan, error) {
	source, err := c.Lookup(ctx, types.NamespacedName{Namespace: run.Namespace, Name: run.Spec.Handoff.FromRun})
	if err != nil || source == nil {
		return nil, cmp.Or(err, errNoSuchRun)
	}
	if agentrun.AwaitsRestore(source) {
		return nil, errNotStored
	}
	plan, summary, err := c.readSource(ctx, store.OwnerOf(source), source.Status.Ledger.Segments)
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
		manifest, err := c.Store.Manifest(ctx, tree, plan.Checkpoint)
		if err != nil {
			return nil, err
		}
		handoff.WorkspaceChanges = !manifest.GetUntouched()
	}
	return c.closePlan(plan, summary, handoff)
}

// readSource begins a plan with the source's transcript as it stands.
func (c Copier) readSource(ctx context.Context, source store.Owner, knownSegments int64) (*pb.HandoffPlan, transcript.Summary, error) {
	plan := &pb.HandoffPlan{TranscriptOwner: string(source.UID)}
	var summary transcript.Summary
	for segment, err := range c.Store.Segments(ctx, source, 0, knownSegments) {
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

func (c Copier) closePlan(plan *pb.HandoffPlan, summary transcript.Summary, handoff *pb.Handoff) (_ *pb.HandoffPlan, err error) {
	if !summary.HasExchange() {
		return nil, agentrun.ErrNoExchange
	}
	closing := &pb.Segment{Entries: summary.HandOver(handoff)}
	for _, entry := range closing.Entries {
		entry.Time = timestamppb.New(c.Clock.Now())
	}
	plan.Closing, err = proto.Marshal(closing)
	return plan, err
}
