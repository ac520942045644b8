package store

import (
	"bytes"
	"context"
	"errors"
	"io"

	"google.golang.org/protobuf/proto"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxManifestBytes bounds a manifest or a merge log, whose id comes from an untrusted pod.
const maxManifestBytes = 1 << 20

// Manifest reads the manifest of one of a tree's checkpoints.
func (s *Store) Manifest(ctx context.Context, tree Owner, checkpoint string) (*pb.CheckpointManifest, error) {
	manifest := &pb.CheckpointManifest{}
	if err := s.readBlobMessage(ctx, tree, checkpoint, manifest); err != nil {
		return nil, err
	}
	return manifest, nil
}

// MergeLog reads the log that a manifest names.
func (s *Store) MergeLog(ctx context.Context, tree Owner, id string) (*pb.MergeLog, error) {
	log := &pb.MergeLog{}
	return log, s.readBlobMessage(ctx, tree, id, log)
}

func (s *Store) readBlobMessage(ctx context.Context, tree Owner, id string, message proto.Message) error {
	content := s.openBlob(ctx, tree, id)
	defer content.Close()
	data, err := io.ReadAll(io.LimitReader(content, maxManifestBytes+1))
	if err != nil {
		return err
	}
	if len(data) > maxManifestBytes || proto.Unmarshal(data, message) != nil {
		return damaged(s.key(tree, blobFolder, id), errors.New("it is no checkpoint"))
	}
	return nil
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
	for _, layer := range manifest.GetOverlay().GetLayers() {
		if err := s.duplicateBlob(ctx, from, to, layer.GetBlob()); err != nil {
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
	blobs, err := s.Blobs(ctx, from)
	if err != nil {
		return err
	}
	content := s.openBlob(ctx, from, id)
	defer content.Close()
	return s.WriteBlob(ctx, to, id, blobs[id].Size, content)
}

// openBlob returns a reader that fails in place of its end if the blob is damaged.
func (s *Store) openBlob(ctx context.Context, tree Owner, id string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.CopyBlob(ctx, tree, id, writer)) }()
	return reader
}
