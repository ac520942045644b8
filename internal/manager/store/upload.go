package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/types"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// UploadLifetime is how long an upload waits for its run.
const UploadLifetime = time.Hour

const uploadRecord = "upload"

// An upload is an owner of its own, with a transcript and blobs as a run has. Its
// id holds its expiry, so that a sweep need read nothing, and no run's UID has this form.
var uploadID = regexp.MustCompile(`^up-([0-9a-z]{1,10})-[a-z2-7]{26}$`)

// ErrNoUpload means that a namespace has no complete upload of that id.
var ErrNoUpload = errors.New("it has expired, has been used, or was made for another namespace")

// NewUpload returns the owner of an upload that begins now.
func NewUpload(namespace string, now time.Time) Owner {
	expiry := strconv.FormatInt(now.Add(UploadLifetime).Unix(), 36)
	return Owner{Namespace: namespace, UID: types.UID(fmt.Sprintf("up-%s-%s", expiry, strings.ToLower(rand.Text()[:26])))}
}

// IsLiveUpload reports whether an owner is an upload that has not expired.
func IsLiveUpload(uid types.UID, now time.Time) bool {
	match := uploadID.FindStringSubmatch(string(uid))
	if match == nil {
		return false
	}
	expiry, err := strconv.ParseInt(match[1], 36, 64)
	return err == nil && now.Unix() < expiry
}

// CompleteUpload makes an upload usable, once its transcript and blobs are stored.
func (s *Store) CompleteUpload(ctx context.Context, upload Owner, handoff *pb.Handoff) error {
	return s.createMessage(ctx, s.key(upload, uploadRecord), handoff)
}

// Upload returns what a complete upload says of itself.
func (s *Store) Upload(ctx context.Context, upload Owner, now time.Time) (*pb.Handoff, error) {
	if !IsLiveUpload(upload.UID, now) {
		return nil, ErrNoUpload
	}
	handoff := &pb.Handoff{}
	err := s.readMessage(ctx, s.key(upload, uploadRecord), handoff)
	if errors.Is(err, errMissing) {
		return nil, ErrNoUpload
	}
	return handoff, err
}
