package store_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"

	_ "gocloud.dev/blob/memblob"
	"google.golang.org/protobuf/proto"
	"k8s.io/apimachinery/pkg/types"

	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var (
	run    = store.Owner{Namespace: "team", UID: "run"}
	roomy  = store.Limits{Transcript: 1 << 20, TreeFiles: 1 << 20}
	narrow = store.Limits{Transcript: 100, TreeFiles: 100}
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func fails(t *testing.T, err, kind error, words string) {
	t.Helper()
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), words) {
		t.Fatalf("got %v, want %q with %q", err, kind, words)
	}
}

func same[T comparable](t *testing.T, got []T, want ...T) {
	t.Helper()
	if !slices.Equal(got, want) {
		t.Fatalf("got %v, want %v", got, want)
	}
}

func openBucket(t *testing.T, address string) store.Bucket {
	bucket, err := store.OpenBucket(t.Context(), address)
	must(t, err)
	return bucket
}

func segment(text string) []byte {
	encoded, _ := proto.Marshal(&pb.Segment{Entries: []*pb.Entry{{Kind: &pb.Entry_AgentOutput{AgentOutput: &pb.AgentOutput{Text: text}}}}})
	return encoded
}

func texts(t *testing.T, s *store.Store, after, atLeast int64) (all []string, err error) {
	for segment, err := range s.Segments(t.Context(), run, after, atLeast) {
		if err != nil {
			return all, err
		}
		all = append(all, segment.GetEntries()[0].GetAgentOutput().GetText())
	}
	return all, nil
}

func addInputs(t *testing.T, s *store.Store, head string, numbers ...int64) string {
	var inputs []*pb.Input
	for _, number := range numbers {
		inputs = append(inputs, &pb.Input{Number: number})
	}
	return storeInputs(t, s, head, inputs)
}

func storeInputs(t *testing.T, s *store.Store, head string, inputs []*pb.Input) string {
	inbox := v1.Inbox{Head: head}
	must(t, s.AddInputs(t.Context(), run, &inbox, inputs))
	must(t, s.StoreCarried(t.Context(), run, inbox))
	return inbox.Head
}

var onEveryBucket = map[string]func(t *testing.T, bucket store.Bucket, s *store.Store){
	"segments come back in order, from any number on": func(t *testing.T, _ store.Bucket, s *store.Store) {
		var want []string
		for number := range int64(35) {
			want = append(want, fmt.Sprint(number))
			must(t, s.AppendSegment(t.Context(), run, number+1, segment(want[number])))
		}
		for _, after := range []int64{0, 16, 34, 35} {
			got, err := texts(t, s, after, 0)
			must(t, err)
			same(t, got, want[after:]...)
		}
	},
	"of writers that race for a number exactly one wins, and its repeat succeeds": func(t *testing.T, bucket store.Bucket, s *store.Store) {
		errs := make([]error, 8)
		var writers sync.WaitGroup
		for i := range errs {
			writers.Go(func() {
				errs[i] = store.New(bucket, "cluster", roomy).AppendSegment(t.Context(), run, 1, segment(fmt.Sprint(i)))
			})
		}
		writers.Wait()
		winner := slices.Index(errs, nil)
		for _, err := range slices.Delete(errs, winner, winner+1) {
			fails(t, err, store.ErrSegmentTaken, "")
		}
		must(t, s.AppendSegment(t.Context(), run, 1, segment(fmt.Sprint(winner))))
	},
	"a gap or a lost end is named": func(t *testing.T, _ store.Bucket, s *store.Store) {
		must(t, errors.Join(s.AppendSegment(t.Context(), run, 1, segment("a")), s.AppendSegment(t.Context(), run, 3, segment("c"))))
		_, err := texts(t, s, 0, 0)
		fails(t, err, store.ErrDamaged, "transcript/0000000002: it is missing")
		_, err = texts(t, s, 2, 4)
		fails(t, err, store.ErrDamaged, "transcript/0000000004: it is missing")
	},
	"an inbox carries its last batch if that is small, and the store has all others": func(t *testing.T, bucket store.Bucket, s *store.Store) {
		var inbox v1.Inbox
		for i, size := range []int{10, 10, v1.MaxCarriedBytes, 10} {
			must(t, s.AddInputs(t.Context(), run, &inbox, []*pb.Input{{Number: int64(i + 1), Text: strings.Repeat("a", size)}}))
			another := store.New(bucket, "cluster", roomy)
			_, err := another.Inputs(t.Context(), run, v1.Inbox{Head: inbox.Head}, 0)
			same(t, []bool{store.IsMissing(err), !s.HasHead(run, inbox)}, size == 10, size == 10)
			inputs, err := another.Inputs(t.Context(), run, inbox, 0)
			must(t, err)
			same(t, []int{len(inputs), len(inputs[i].GetText())}, i+1, size)
		}
	},
	"an inbox holds what its head leads to, and nothing of a writer that lost": func(t *testing.T, _ store.Bucket, s *store.Store) {
		first := addInputs(t, s, "", 1, 2)
		addInputs(t, s, first, 3, 4, 5, 6)
		head := addInputs(t, s, addInputs(t, s, first, 3), 4, 5)
		same(t, []string{addInputs(t, s, "", 1, 2)}, first)
		for after := range int64(6) {
			inputs, err := s.Inputs(t.Context(), run, v1.Inbox{Head: head}, after)
			must(t, err)
			var got []int64
			for _, input := range inputs {
				got = append(got, input.GetNumber())
			}
			same(t, got, []int64{1, 2, 3, 4, 5}[after:]...)
		}
	},
	"a transcript stops at its limit, also after a restart, and a repeat still succeeds": func(t *testing.T, bucket store.Bucket, _ *store.Store) {
		large := segment(strings.Repeat("x", 60))
		for range 2 {
			s := store.New(bucket, "cluster", narrow)
			must(t, errors.Join(s.AppendSegment(t.Context(), run, 1, large), s.AppendSegment(t.Context(), run, 1, large)))
			fails(t, s.AppendSegment(t.Context(), run, 2, large), store.ErrOverLimit, "max-transcript-size")
		}
	},
	"empty segments count toward the limit": func(t *testing.T, bucket store.Bucket, _ *store.Store) {
		s := store.New(bucket, "cluster", narrow)
		var err error
		for number := int64(1); err == nil && number <= 100; number++ {
			err = s.AppendSegment(t.Context(), run, number, nil)
		}
		fails(t, err, store.ErrOverLimit, "")
	},
	"a tree's files stop at their limit, and a blob that is stored already costs nothing": func(t *testing.T, bucket store.Bucket, _ *store.Store) {
		s := store.New(bucket, "cluster", narrow)
		put := func(content string) error {
			_, err := s.PutBlob(t.Context(), run, strings.NewReader(content))
			return err
		}
		must(t, errors.Join(put(strings.Repeat("a", 60)), put(strings.Repeat("a", 60)), put(strings.Repeat("b", 40))))
		fails(t, put("c"), store.ErrOverLimit, "max-tree-files-size")
	},
	"removing a run leaves other runs and other clusters alone": func(t *testing.T, bucket store.Bucket, s *store.Store) {
		other := store.New(bucket, "cluster2", roomy)
		must(t, errors.Join(
			s.AppendSegment(t.Context(), run, 1, nil), s.AppendSegment(t.Context(), store.Owner{Namespace: "team", UID: "run2"}, 1, nil),
			other.AppendSegment(t.Context(), run, 1, nil), s.Remove(t.Context(), run), s.Remove(t.Context(), run),
		))
		for s, want := range map[*store.Store]types.UID{s: "run2", other: "run"} {
			owners, err := s.Owners(t.Context(), "team")
			must(t, err)
			same(t, owners, want)
		}
	},
	"replicas on one bucket read one identity": func(t *testing.T, bucket store.Bucket, s *store.Store) {
		identity := func(s *store.Store) string {
			id, err := s.Identity(t.Context())
			must(t, err)
			return id
		}
		id := identity(s)
		same(t, []bool{identity(store.New(bucket, "cluster", roomy)) == id, identity(store.New(openBucket(t, "mem://"), "cluster", roomy)) == id}, true, false)
	},
	"an upload that breaks off leaves nothing": func(t *testing.T, bucket store.Bucket, _ *store.Store) {
		reader, writer := io.Pipe()
		writer.CloseWithError(io.ErrUnexpectedEOF)
		fails(t, bucket.Create(t.Context(), "folder/key", io.MultiReader(strings.NewReader("half"), reader)), io.ErrUnexpectedEOF, "")
		items, err := bucket.List(t.Context(), "folder")
		must(t, err)
		same(t, items)
	},
}

func TestOnAVolumeAndOnACloudBucket(t *testing.T) {
	for name, check := range onEveryBucket {
		for kind, address := range map[string]string{"volume": "file://" + t.TempDir(), "cloud": "mem://"} {
			t.Run(kind+": "+name, func(t *testing.T) {
				t.Parallel()
				bucket := openBucket(t, address)
				check(t, bucket, store.New(bucket, "cluster", roomy))
			})
		}
	}
}

func TestDamageIsNamedAndNeverReadAsLess(t *testing.T) {
	dir := t.TempDir()
	s := store.New(openBucket(t, "file://"+dir), "cluster", roomy)
	must(t, s.AppendSegment(t.Context(), run, 1, segment("hello")))
	head := addInputs(t, s, "", 1, 2)
	blob, err := s.PutBlob(t.Context(), run, strings.NewReader("hello"))
	must(t, err)

	for key, read := range map[string]func() error{
		"transcript/0000000001": func() error { _, err := texts(t, s, 0, 1); return err },
		"inbox/" + head:         func() error { _, err := s.Inputs(t.Context(), run, v1.Inbox{Head: head}, 0); return err },
		"blobs/" + blob:         func() error { return s.CopyBlob(t.Context(), run, blob, io.Discard) },
	} {
		path := filepath.Join(dir, "cluster/runs/team/run", key)
		whole, err := os.ReadFile(path)
		must(t, errors.Join(err, read()))
		versions := [][]byte{append(bytes.Clone(whole), 0)}
		for i := range whole {
			flipped := bytes.Clone(whole)
			flipped[i] ^= 0x10
			versions = append(versions, whole[:i], flipped)
		}
		for _, damaged := range versions {
			must(t, os.WriteFile(path, damaged, 0o600))
			fails(t, read(), store.ErrDamaged, key)
		}
		must(t, os.Remove(path))
		fails(t, read(), store.ErrDamaged, key+": it is missing")
	}
}

func TestANewerFormatIsRefusedWithWhatToDo(t *testing.T) {
	bucket := openBucket(t, "mem://")
	must(t, bucket.Create(t.Context(), "cluster/runs/team/run/transcript/0000000001", strings.NewReader("AGRN\x02 whatever follows")))
	_, err := texts(t, store.New(bucket, "cluster", roomy), 0, 0)
	fails(t, err, store.ErrDamaged, "format version 2, and this operator reads version 1: upgrade the operator")
}

// overwriting is an S3 server that ignores If-None-Match.
type overwriting struct{ store.Bucket }

func (o overwriting) Create(ctx context.Context, key string, content io.Reader) error {
	return errors.Join(o.RemoveAll(ctx, filepath.Dir(key)), o.Bucket.Create(ctx, key, content))
}

func TestAStoreThatOverwritesIsRefusedEveryTime(t *testing.T) {
	s := store.New(overwriting{openBucket(t, "mem://")}, "cluster", roomy)
	for range 2 {
		_, err := s.Identity(t.Context())
		fails(t, err, store.ErrOverwrites, "")
	}
}

func TestAVolumeThatIsNotMountedIsRefused(t *testing.T) {
	_, err := store.OpenBucket(t.Context(), "file://"+filepath.Join(t.TempDir(), "absent"))
	fails(t, err, os.ErrNotExist, "the store's folder")
}
