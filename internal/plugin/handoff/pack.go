package handoff

import (
	"bytes"
	"slices"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/plugin/handoff/conversation"
	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/secret/credentialfile"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const segmentBytes = 1 << 20

// pack returns a conversation as it may leave this machine.
func pack(source *conversation.Conversation, masker *secret.Masker) (viewer.Upload, error) {
	learnTokens(source, masker)
	var upload viewer.Upload
	room := 0
	for _, entry := range source.Entries {
		entry = masker.Entry(entry)
		dropReasoning(entry.GetModelResponse())
		if err := transcript.Fit(entry); err != nil {
			return upload, err
		}
		size := proto.Size(entry)
		if room -= size; room < 0 || len(upload.Segments) == 0 {
			upload.Segments, room = append(upload.Segments, &pb.Segment{}), segmentBytes-size
		}
		last := upload.Segments[len(upload.Segments)-1]
		last.Entries = append(last.Entries, entry)
	}
	for line := range bytes.Lines(source.SessionFile) {
		upload.SessionFile = append(upload.SessionFile, masker.JSON(string(line))...)
	}
	return upload, nil
}

// learnTokens finds the credentials that the user pasted, or the agent read outside the checkout.
func learnTokens(source *conversation.Conversation, masker *secret.Masker) {
	for _, entry := range source.Entries {
		transcript.RewriteStrings(entry, func(_ transcript.Role, text string) string {
			masker.Add(credentialfile.Tokens(text)...)
			return text
		})
	}
	for line := range bytes.Lines(source.SessionFile) {
		masker.Add(credentialfile.Tokens(string(line))...)
	}
}

// dropReasoning removes what cannot be masked, and is bound to the old system prompt anyway.
func dropReasoning(response *pb.ModelResponse) {
	if response == nil {
		return
	}
	response.Blocks = slices.DeleteFunc(response.Blocks, func(block *pb.ModelResponse_Block) bool { return block.GetOpaque() != nil })
	for _, block := range response.Blocks {
		block.ProviderData = nil
	}
}
