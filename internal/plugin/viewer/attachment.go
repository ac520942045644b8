package viewer

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// The API's limits on spec.files.
const (
	MaxFiles          = 16
	maxFileNameLength = 128
)

// File is a person's file for an agent.
type File struct {
	// Name has no folder.
	Name    string
	Content []byte
}

// ReadFile reads no further than a file may be long.
func ReadFile(name string, content io.Reader) (File, error) {
	data, err := io.ReadAll(io.LimitReader(content, workerenv.MaxAttachmentBytes+1))
	if len(data) > workerenv.MaxAttachmentBytes {
		err = fmt.Errorf("%s is larger than %d MiB, which is the most that a file may have", name, workerenv.MaxAttachmentBytes>>20)
	}
	return File{Name: name, Content: data}, err
}

// CheckFiles refuses files that cannot go with one prompt or message.
func CheckFiles(files []File) error {
	if len(files) > MaxFiles {
		return fmt.Errorf("at most %d files can go with one message, and these are %d", MaxFiles, len(files))
	}
	for i, file := range files {
		switch {
		case !transcript.IsFileName(file.Name) || utf8.RuneCountInString(file.Name) > maxFileNameLength:
			return fmt.Errorf("%q cannot name a file for an agent: use up to %d characters, without slashes or control characters", file.Name, maxFileNameLength)
		case slices.ContainsFunc(files[:i], func(other File) bool { return other.Name == file.Name }):
			return fmt.Errorf("two files are named %q: rename one", file.Name)
		}
	}
	return nil
}

// Attach uploads files, and returns them for the spec.files of a run or a message in that namespace.
func (c *Client) Attach(ctx context.Context, namespace string, files []File) ([]v1.Attachment, error) {
	if err := CheckFiles(files); err != nil {
		return nil, err
	}
	var attached []v1.Attachment
	for _, file := range files {
		id, err := c.attach(ctx, namespace, file.Content)
		if err != nil {
			return nil, fmt.Errorf("uploading %s: %w", file.Name, Explain(err))
		}
		attached = append(attached, v1.Attachment{Name: file.Name, Upload: id})
	}
	return attached, nil
}

func (c *Client) attach(ctx context.Context, namespace string, content []byte) (string, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream := agentrunv1connect.NewAttachmentServiceClient(c, BaseURL).UploadAttachment(ctx)
	err := stream.Send(&pb.UploadAttachmentRequest{Namespace: namespace, Size: int64(len(content))})
	for chunk := range slices.Chunk(content, workerenv.BlobChunkBytes) {
		if err == nil {
			err = stream.Send(&pb.UploadAttachmentRequest{Data: chunk})
		}
	}
	// After io.EOF, the answer says why the gateway stopped reading.
	if err != nil && !errors.Is(err, io.EOF) {
		return "", err
	}
	response, err := stream.CloseAndReceive()
	if err != nil {
		return "", err
	}
	return response.Msg.GetId(), nil
}
