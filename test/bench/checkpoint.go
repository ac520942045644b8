package main

import (
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"time"

	"agentrun.dev/agentrun/internal/workspace"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// measureCheckpoint runs the worker's own code in this process, beside git on the same files.
func measureCheckpoint(ctx context.Context, b *bench) ([]row, error) {
	const files = 50_000
	root := b.program.TempDir()
	origin, clone := filepath.Join(root, "origin.git"), filepath.Join(root, "workspace", "repo")
	if err := errors.Join(makeRepository(ctx, origin, files), os.Mkdir(filepath.Dir(clone), 0o750)); err != nil {
		return nil, err
	}
	large := workspace.New(workspace.Options{
		Dir: filepath.Dir(clone), StateDir: filepath.Join(root, "state"), Blobs: &memoryBlobs{},
		Config: &pb.WorkspaceConfig{Repositories: []*pb.Repository{{Url: "file://" + origin, Path: "repo"}}, MaxBytes: 1 << 30},
	})
	if err := large.Prepare(ctx, "", nil); err != nil {
		return nil, err
	}
	last, err := large.Checkpoint(ctx)
	if err != nil {
		return nil, err
	}
	// Until its files are older than its index, git reads them all, which would slow the baseline.
	time.Sleep(2 * time.Second)
	return compare(row{what: "checkpoint after one edit in 50,000 files", baseline: "git status", target: 2}, 20, 0, func(i int) (time.Duration, error) {
		if err := os.WriteFile(filepath.Join(clone, fileName(i*997)), []byte("edited\n"), 0o600); err != nil {
			return 0, err
		}
		start := time.Now()
		id, err := large.Checkpoint(ctx)
		if err == nil && id == last {
			err = errors.New("the checkpoint missed the edit")
		}
		last = id
		return time.Since(start), err
	}, func(int) (time.Duration, error) {
		start := time.Now()
		_, err := output(exec.CommandContext(ctx, "git", "-C", clone, "status", "--porcelain"))
		return time.Since(start), err
	})
}

func fileName(i int) string { return fmt.Sprintf("d%d/d%d/f%d.txt", i/1000, i/25%40, i) }

// makeRepository makes a bare repository with one commit of many small files.
func makeRepository(ctx context.Context, dir string, files int) error {
	if _, err := output(exec.CommandContext(ctx, "git", "init", "--quiet", "--bare", "--initial-branch=main", dir)); err != nil {
		return err
	}
	var stream strings.Builder
	stream.WriteString("commit refs/heads/main\ncommitter bench <bench@example.com> 0 +0000\ndata 0\n")
	for i := range files {
		content := fmt.Sprintln("file", i)
		fmt.Fprintf(&stream, "M 644 inline %s\ndata %d\n%s", fileName(i), len(content), content)
	}
	load := exec.CommandContext(ctx, "git", "-C", dir, "fast-import", "--quiet")
	load.Stdin = strings.NewReader(stream.String())
	_, err := output(load)
	return err
}

type memoryBlobs struct{ blobs sync.Map }

func (m *memoryBlobs) Put(_ context.Context, content io.ReadSeeker) (string, error) {
	data, err := io.ReadAll(content)
	id := fmt.Sprintf("%x", sha256.Sum256(data))
	m.blobs.Store(id, data)
	return id, err
}

func (m *memoryBlobs) Get(_ context.Context, id string) (io.ReadCloser, error) {
	data, ok := m.blobs.Load(id)
	if !ok {
		return nil, os.ErrNotExist
	}
	return io.NopCloser(bytes.NewReader(data.([]byte))), nil
}
