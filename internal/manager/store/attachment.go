package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"time"

	"k8s.io/apimachinery/pkg/types"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// A person's file waits under <cluster>/attachments/<namespace>/ until it expires. A run
// that accepts an input takes a copy of each of its files, which lasts as long as the run.
const attachmentFolder = "files"

// attachmentTimeout is ample for the largest file that the gateway takes.
const attachmentTimeout = 2 * time.Minute

// ErrNoAttachment means that a run has no file of that id.
var ErrNoAttachment = errors.New("the run has no such file")

func (s *Store) waitingKey(namespace, id string) string {
	return path.Join(s.cluster, "attachments", namespace, id)
}

// AddAttachment stores a file for UploadLifetime, and returns its id.
func (s *Store) AddAttachment(ctx context.Context, namespace string, content io.Reader, now time.Time) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, attachmentTimeout)
	defer cancel()
	id := string(NewUpload(namespace, now).UID)
	return id, s.bucket.Create(ctx, s.waitingKey(namespace, id), content)
}

// SweepAttachments removes a namespace's files that have expired, and returns the size of the others.
func (s *Store) SweepAttachments(ctx context.Context, namespace string, now time.Time) (waiting int64, err error) {
	items, err := list(ctx, s.bucket, s.waitingKey(namespace, ""))
	for _, item := range items {
		if IsLiveUpload(types.UID(item.Name), now) {
			waiting += item.Size
		} else {
			err = errors.Join(err, s.bucket.Remove(ctx, s.waitingKey(namespace, item.Name)))
		}
	}
	return waiting, err
}

// AttachmentNamespaces lists the namespaces that have files waiting.
func (s *Store) AttachmentNamespaces(ctx context.Context) ([]string, error) {
	return listNames[string](ctx, s.bucket, s.waitingKey("", ""))
}

// keepAttachments copies the inputs' files to their run, and marks those that are gone.
func (s *Store) keepAttachments(ctx context.Context, run Owner, inputs []*pb.Input) error {
	for _, input := range inputs {
		for _, file := range input.GetFiles() {
			err := s.keepAttachment(ctx, s.waitingKey(run.Namespace, file.GetId()), run, file.GetId())
			if file.Missing = errors.Is(err, ErrNoAttachment); err != nil && !file.Missing {
				return fmt.Errorf("keeping the file %s: %w", file.GetName(), err)
			}
		}
	}
	return nil
}

// inheritAttachments gives a run the files of a conversation that it takes over.
func (s *Store) inheritAttachments(ctx context.Context, source, run Owner) error {
	ids, err := listNames[string](ctx, s.bucket, s.key(source, attachmentFolder))
	if err != nil {
		return err
	}
	for _, id := range ids {
		if err := s.keepAttachment(ctx, s.key(source, attachmentFolder, id), run, id); err != nil {
			return fmt.Errorf("copying the file %s: %w", id, err)
		}
	}
	return nil
}

func (s *Store) keepAttachment(ctx context.Context, sourceKey string, run Owner, id string) error {
	ctx, cancel := context.WithTimeout(ctx, attachmentTimeout)
	defer cancel()
	return s.readAttachment(ctx, sourceKey, id, func(content io.Reader) error {
		return ignoreExisting(s.bucket.Create(ctx, s.key(run, attachmentFolder, id), content))
	})
}

// CopyAttachment writes a run's file to w.
func (s *Store) CopyAttachment(ctx context.Context, run Owner, id string, w io.Writer) error {
	ctx, cancel := context.WithTimeout(ctx, attachmentTimeout)
	defer cancel()
	return s.readAttachment(ctx, s.key(run, attachmentFolder, id), id, func(content io.Reader) error {
		_, err := io.Copy(w, content)
		return err
	})
}

func (s *Store) readAttachment(ctx context.Context, key, id string, read func(io.Reader) error) error {
	if !uploadID.MatchString(id) {
		return ErrNoAttachment
	}
	content, err := s.bucket.Open(ctx, key)
	if errors.Is(err, fs.ErrNotExist) {
		return ErrNoAttachment
	}
	if err != nil {
		return err
	}
	return errors.Join(read(content), content.Close())
}
