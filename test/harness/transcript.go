package harness

import (
	"context"
	"strings"

	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Transcript is a run's entries, in order.
type Transcript []*pb.Entry

// Transcript reads what the named run has stored so far, as a user does: from the gateway.
func (ns *Namespace) Transcript(name string) Transcript {
	ns.t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	defer cancel()
	gateway, err := viewer.New(ctx, ns.Config, viewer.Options{})
	ns.check(err, "connecting to the gateway")
	defer gateway.CloseIdleConnections()
	var entries Transcript
	request := &pb.ViewTranscriptRequest{Run: &pb.RunReference{Namespace: ns.Name, Name: name}}
	ns.check(gateway.Transcript(ctx, request, viewer.Receiver{Entries: func(batch *pb.ViewTranscriptResponse) error {
		entries = append(entries, batch.GetEntries()...)
		return nil
	}}), "reading the transcript of "+name)
	return entries
}

// String renders the entries as a person sees them.
func (t Transcript) String() string {
	var text strings.Builder
	for _, entry := range t {
		text.WriteString(transcript.Render(entry) + "\n")
	}
	return text.String()
}

// Entries returns the entries of one kind, as in Entries(t, (*pb.Entry).GetInput).
func Entries[Kind any](t Transcript, get func(*pb.Entry) *Kind) []*Kind {
	var found []*Kind
	for _, entry := range t {
		if kind := get(entry); kind != nil {
			found = append(found, kind)
		}
	}
	return found
}

// InputTexts returns the text of each input.
func (t Transcript) InputTexts() []string {
	var texts []string
	for _, input := range Entries(t, (*pb.Entry).GetInput) {
		texts = append(texts, input.GetText())
	}
	return texts
}
