package store_test

import (
	"context"
	"errors"
	"io"
	"strings"
	"testing"
	"time"

	v1 "agentrun.dev/agentrun/api/v1"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var errPowerCut = errors.New("the power is cut")

// dyingBucket carries out so many writes, and acknowledges all but the last.
type dyingBucket struct {
	store.Bucket
	writes int
}

func (b *dyingBucket) Create(ctx context.Context, key string, content io.Reader) error {
	if b.writes--; b.writes < 0 {
		return errPowerCut
	}
	if err := b.Bucket.Create(ctx, key, content); b.writes > 0 {
		return err
	}
	return errPowerCut
}

func TestAHandoffMakesTheSameWholeCopyAfterACrashAtAnyWrite(t *testing.T) {
	source, run := store.Owner{Namespace: "ns", UID: "source"}, store.Owner{Namespace: "ns", UID: "run"}
	limits := store.Limits{Transcript: 1 << 30, TreeFiles: 1 << 30}
	encode := func(message proto.Message) []byte {
		data, err := proto.Marshal(message)
		must(t, err)
		return data
	}
	said := func(text string) []byte {
		return encode(&pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_AgentOutput{AgentOutput: &pb.AgentOutput{Text: text}}}}})
	}
	for writes, crashed := 0, true; crashed; writes++ {
		ctx := t.Context()
		bucket, err := store.OpenBucket(ctx, "file://"+t.TempDir())
		must(t, err)
		whole := store.New(bucket, "cluster", limits)
		put := func(content string) string {
			id, err := whole.PutBlob(ctx, source, strings.NewReader(content))
			must(t, err)
			return id
		}
		pack, session := put("pack"), put("session")
		plan := &pb.HandoffPlan{
			TranscriptOwner: "source", BlobOwner: "source", Segments: 3,
			Checkpoint: put(string(encode(&pb.CheckpointManifest{Packs: []*pb.CheckpointManifest_Pack{{Blob: pack}}, MergeLog: put("log")}))),
			Closing:    encode(&pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_Handoff{Handoff: &pb.Handoff{AgentSession: &pb.AgentSession{FileBlob: session}}}}}}),
		}
		for i, text := range []string{"a", "b", strings.Repeat("c", 1<<20), "the source went on"} {
			must(t, whole.AppendSegment(ctx, source, int64(i+1), said(text)))
		}
		attached, err := whole.AddAttachment(ctx, "ns", strings.NewReader("attached"), time.Now())
		must(t, err)
		must(t, whole.AddInputs(ctx, source, &v1.Inbox{}, []*pb.Input{{Files: []*pb.Attachment{{Name: "build.log", Id: attached}}}}))
		makePlan := func() (*pb.HandoffPlan, error) { return plan, nil }
		_, err = store.New(&dyingBucket{bucket, writes}, "cluster", limits).HandOver(ctx, run, makePlan)
		if crashed = err != nil; writes > 0 {
			makePlan = func() (*pb.HandoffPlan, error) { return nil, errors.New("planned twice") }
		}
		_, err = whole.HandOver(ctx, run, makePlan)
		must(t, errors.Join(err, whole.Remove(ctx, source)))

		receipt, err := whole.HandOver(ctx, run, makePlan)
		must(t, err)
		var copied strings.Builder
		for segment, err := range whole.Segments(ctx, run, 0, receipt.GetSegments()) {
			must(t, err)
			for _, entry := range segment.GetEntries() {
				copied.WriteString((entry.GetAgentOutput().GetText() + "!")[:1])
			}
		}
		manifest, err := whole.Manifest(ctx, run, receipt.GetCheckpoint())
		must(t, errors.Join(err, whole.CopyBlob(ctx, run, pack, &copied), whole.CopyBlob(ctx, run, session, &copied), whole.CopyAttachment(ctx, run, attached, &copied)))
		if copied.String() != "abc!packsessionattached" || manifest.GetMergeLog() != "" || receipt.GetSegments() != 2 {
			t.Errorf("after a crash at write %d the copy is %q, with %v and %v", writes, copied.String(), manifest, receipt)
		}
	}
}

func TestAnUploadServesItsOwnNamespaceOnceCompleteAndUntilItExpires(t *testing.T) {
	bucket, err := store.OpenBucket(t.Context(), "file://"+t.TempDir())
	must(t, err)
	s, now := store.New(bucket, "cluster", store.Limits{}), time.Unix(1798804800, 0)
	upload := store.NewUpload("ns", now)
	must(t, s.CompleteUpload(t.Context(), upload, &pb.Handoff{}))
	for _, tt := range []struct {
		rule  string
		owner store.Owner
		age   time.Duration
		want  error
	}{
		{"in time", upload, store.UploadLifetime - time.Second, nil},
		{"too late", upload, store.UploadLifetime, store.ErrNoUpload},
		{"from another namespace", store.Owner{Namespace: "other", UID: upload.UID}, 0, store.ErrNoUpload},
		{"incomplete", store.NewUpload("ns", now), 0, store.ErrNoUpload},
		{"by a path", store.Owner{Namespace: "other", UID: "../ns/" + upload.UID}, 0, store.ErrNoUpload},
	} {
		if _, err := s.Upload(t.Context(), tt.owner, now.Add(tt.age)); !errors.Is(err, tt.want) {
			t.Errorf("%s: got %v, want %v", tt.rule, err, tt.want)
		}
	}
}
