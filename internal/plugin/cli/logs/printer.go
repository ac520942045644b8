package logs

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"time"

	"google.golang.org/protobuf/encoding/protojson"

	"agentrun.dev/agentrun/internal/plugin/viewer"
	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/system/plaintext"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Printer writes a transcript out as it comes.
type Printer struct {
	Out, ErrOut io.Writer
	JSON        bool
	Timestamps  bool
}

// Print returns when the request has been served.
func (p Printer) Print(ctx context.Context, gateway *viewer.Client, request *pb.ViewTranscriptRequest) error {
	out := bufio.NewWriterSize(p.Out, 64<<10)
	var held []*pb.Entry
	inTail := request.Tail != nil
	return gateway.Transcript(ctx, request, viewer.Receiver{
		Lost: func(err error) {
			_, _ = fmt.Fprintf(p.ErrOut, "%s. Trying again.\n", plaintext.Printable(err.Error()))
		},
		Entries: func(batch *pb.ViewTranscriptResponse) error {
			entries := batch.GetEntries()
			// The gateway sends whole segments, which may hold more than the tail.
			if inTail {
				if held = append(held, entries...); !batch.GetCaughtUp() {
					return nil
				}
				entries, held, inTail = held[max(0, int64(len(held))-request.GetTail()):], nil, false
			}
			for _, entry := range entries {
				line, err := p.format(entry)
				if err != nil {
					return err
				}
				if line != "" {
					// Flush reports what fails here.
					_, _ = out.WriteString(line + "\n")
				}
			}
			return out.Flush()
		},
	})
}

func (p Printer) format(entry *pb.Entry) (string, error) {
	if p.JSON {
		encoded, err := protojson.Marshal(entry)
		if err != nil {
			return "", err
		}
		// protojson varies its spacing on purpose.
		var line bytes.Buffer
		err = json.Compact(&line, encoded)
		return plaintext.PrintableJSON(line.String()), err
	}
	text := transcript.Render(entry)
	if text != "" && p.Timestamps {
		text = entry.GetTime().AsTime().Format(time.RFC3339) + " " + text
	}
	return text, nil
}
