package store

import (
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"

	"golang.org/x/sync/semaphore"
)

func TestABlobThatIsNotAnnounced(t *testing.T) {
	const room, budget = 100, 150
	// put stores size bytes for a tree, and then whatever follows.
	type put func(tree string, size int, follows ...io.Reader) error
	is := func(t *testing.T, got, want error) {
		t.Helper()
		if !errors.Is(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	}
	for rule, check := range map[string]func(*testing.T, put){
		"is read no further than a tree's limit": func(t *testing.T, put put) {
			is(t, put("a", room+1, iotest.ErrReader(io.ErrClosedPipe)), ErrOverLimit)
		},
		"takes no disk beyond its tree's room": func(t *testing.T, put put) {
			is(t, put("a", 90), nil)
			// The other tree's spool leaves more than the 10 bytes of room, and less than the blob.
			is(t, put("b", room, meanwhile(func() { is(t, put("a", 80), ErrOverLimit) })), nil)
		},
		"needs no room if it is stored already": func(t *testing.T, put put) {
			is(t, put("a", room), nil)
			is(t, put("a", room), nil)
		},
		"is turned away while others fill the spool, and taken after": func(t *testing.T, put put) {
			is(t, put("a", room, meanwhile(func() { is(t, put("b", room), errSpoolsFull) })), nil)
			is(t, put("b", room), nil)
		},
		"gives its part of the spool back if it breaks off": func(t *testing.T, put put) {
			is(t, put("a", room, iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF)
			is(t, put("a", room), nil)
		},
	} {
		t.Run(rule, func(t *testing.T) {
			bucket, err := OpenBucket(t.Context(), "file://"+t.TempDir())
			is(t, err, nil)
			spoolDir := t.TempDir()
			t.Setenv("TMPDIR", spoolDir)
			s := New(bucket, "cluster", Limits{TreeFiles: room})
			s.spools = semaphore.NewWeighted(budget)
			check(t, func(tree string, size int, follows ...io.Reader) error {
				content := io.MultiReader(strings.NewReader(strings.Repeat("x", size)), io.MultiReader(follows...))
				_, err := s.PutBlob(t.Context(), Owner{Namespace: tree, UID: "root"}, content)
				return err
			})
			if files, _ := os.ReadDir(spoolDir); len(files) > 0 || !s.spools.TryAcquire(budget) {
				t.Errorf("the spool's budget is not whole again, or it has left the files %v", files)
			}
		})
	}
}

// meanwhile is the end of a blob, which runs something while the blob is in the spool.
type meanwhile func()

func (m meanwhile) Read([]byte) (int, error) {
	m()
	return 0, io.EOF
}
