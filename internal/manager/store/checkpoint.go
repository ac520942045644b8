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
	for _, id := range BlobsOf(manifest) {
		if err := s.duplicateBlob(ctx, from, to, id); err != nil {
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
	shared, err := s.sharedOwners(ctx, from)
	if err != nil {
		return err
	}
	for _, owner := range append([]Owner{from}, shared...) {
		blobs, err := s.Blobs(ctx, owner)
		if err != nil {
			return err
		}
		if blob, found := blobs[id]; found {
			content := s.openBlob(ctx, from, id)
			return errors.Join(s.WriteBlob(ctx, to, id, blob.Size, content), content.Close())
		}
	}
	return damaged(s.key(from, blobFolder, id), errMissing)
}

// BlobsOf returns the blobs that hold a checkpoint's files.
func BlobsOf(manifest *pb.CheckpointManifest) (ids []string) {
	for _, pack := range manifest.GetPacks() {
		ids = append(ids, pack.GetBlob())
	}
	for _, layer := range manifest.GetOverlay().GetLayers() {
		ids = append(ids, layer.GetBlob())
	}
	if layer := manifest.GetOverlay().GetInstall().GetLayer(); layer != nil {
		ids = append(ids, layer.GetBlob())
	}
	return ids
}

// openBlob returns a reader that fails in place of its end if the blob is damaged.
func (s *Store) openBlob(ctx context.Context, tree Owner, id string) io.ReadCloser {
	reader, writer := io.Pipe()
	go func() { writer.CloseWithError(s.CopyBlob(ctx, tree, id, writer)) }()
	return reader
}
