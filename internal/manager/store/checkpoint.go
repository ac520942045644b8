package store

import (
	"bytes"
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxManifestBytes is ample for a manifest, whose id comes from an untrusted pod.
const maxManifestBytes = 64 << 10

// Manifest reads the manifest of one of a tree's checkpoints.
func (s *Store) Manifest(ctx context.Context, tree Owner, checkpoint string) (*pb.CheckpointManifest, error) {
	content := s.openBlob(ctx, tree, checkpoint)
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, maxManifestBytes+1))
	if err != nil {
		return nil, err
	}
	manifest := &pb.CheckpointManifest{}
	if len(data) > maxManifestBytes || proto.Unmarshal(data, manifest) != nil {
		return nil, damaged(s.key(tree, blobFolder, checkpoint), errors.New("it is no checkpoint"))
	}
	return manifest, nil
}

// copyCheckpoint gives another tree a checkpoint of the same files, and returns its id.
func (s *Store) copyCheckpoint(ctx context.Context, from, to Owner, checkpoint string) (string, error) {
	manifest, err := s.Manifest(ctx, from, checkpoint)
	if err != nil {
		return "", err
	}
	for _, pack := range manifest.GetPacks() {
		if err := s.duplicateBlob(ctx, from, to, pack.GetBlob()); err != nil {
			return "", err
		}
	}
	// The log is of the source's children, which stay behind.
	manifest.MergeLog = ""
	data, err := proto.Marshal(manifest)
	if err != nil {
		return "", err
	}
	return s.PutBlob(ctx, to, bytes.NewReader(data))
}

func (s *Store) duplicateBlob(ctx context.Context, from, to Owner, id string) error {
	content := s.openBlob(ctx, from, id)
	defer content.Close()
	_, err := s.PutBlob(ctx, to, content)
	return err
}

// openBlob returns a reader that fails in place of its end if the blob is damaged.
func (s *Store) openBlob(ctx context.Context, tree Owner, id string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.CopyBlob(ctx, tree, id, writer)) }()
	return reader
}
