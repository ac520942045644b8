package worker

import (
	"context"
	"fmt"
	"strings"

	"connectrpc.com/connect"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/worker/client"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// placeFiles gives the agent the files of the inputs that this execution has not looked at yet.
// They are in no checkpoint, so each execution fetches them anew.
func (w *worker) placeFiles(ctx context.Context) error {
	for entries := w.journal.Entries(); w.entriesPlaced < len(entries); w.entriesPlaced++ {
		input := entries[w.entriesPlaced].GetInput()
		for _, file := range input.GetFiles() {
			if err := w.placeFile(ctx, input, file); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *worker) placeFile(ctx context.Context, input *pb.Input, file *pb.Attachment) error {
	if file.GetMissing() || !transcript.IsFileName(file.GetName()) {
		return nil
	}
	content, err := w.Gateway.GetAttachment(ctx, file.GetId())
	if client.Refused(err, connect.CodeNotFound) {
		// It came with a conversation that was uploaded, and stayed behind.
		return nil
	}
	if err != nil {
		return storeError(err, reasonTranscriptDamaged)
	}
	said := process.NewBuffer(0, setupFailureBytes)
	result, err := w.sandboxes.Agent.Run(ctx, process.Command{
		Args: []string{"sh", "-c", `mkdir -p "${1%/*}" && cat >"$1"`, "sh", transcript.AttachmentPath(input, file)}, Stdin: content, Stdout: said,
	})
	if err == nil && !result.Succeeded() {
		w.record(transcript.Notice(fmt.Sprintf("the file %s could not be written: %s", file.GetName(), strings.TrimSpace(said.String()))))
	}
	return err
}
