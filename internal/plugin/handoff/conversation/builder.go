package conversation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/timestamppb"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// builder writes another agent's conversation as the built-in agent would have.
type builder struct {
	entries []*pb.Entry
	summary transcript.Summary
	// now is the time of the line being read, if it has one.
	now *timestamppb.Timestamp
	// response is the answer that takes further blocks, and said its latest text.
	response *pb.ModelResponse
	said     string
}

func (b *builder) at(timestamp string) {
	if parsed, err := time.Parse(time.RFC3339Nano, timestamp); err == nil {
		b.now = timestamppb.New(parsed)
	}
}

func (b *builder) add(entry *pb.Entry) {
	entry.Time = b.now
	b.entries = append(b.entries, entry)
	b.summary.Add(entry)
}

func (b *builder) userSaid(text string) {
	if strings.TrimSpace(text) == "" {
		return
	}
	b.openTurn()
	input := &pb.Input{Number: b.summary.InputsThrough + 1, Kind: pb.Input_KIND_USER, Text: text}
	if input.Id = fmt.Sprint("input-", input.Number); input.Number == 1 {
		input.Kind = pb.Input_KIND_PROMPT
	}
	b.response = nil
	b.add(&pb.Entry{Kind: &pb.Entry_Input{Input: input}})
}

func (b *builder) openTurn() {
	if !b.summary.MidTurn() {
		b.add(&pb.Entry{Kind: &pb.Entry_TurnStarted{TurnStarted: &pb.TurnStarted{Number: b.summary.Turn + 1}}})
	}
}

func (b *builder) agentSaid(text string) {
	if strings.TrimSpace(text) != "" {
		b.answer(&pb.ModelResponse_Block{Kind: &pb.ModelResponse_Block_Text{Text: text}})
		b.said = text
	}
}

func (b *builder) agentCalled(id, name, arguments string) {
	use := &pb.ToolUse{Id: cmp.Or(id, fmt.Sprint("call-", len(b.entries))), Name: name, Arguments: arguments}
	b.answer(&pb.ModelResponse_Block{Kind: &pb.ModelResponse_Block_ToolUse{ToolUse: use}})
	b.add(transcript.Call(transcript.FunctionCall(use)))
}

func (b *builder) answer(block *pb.ModelResponse_Block) {
	b.openTurn()
	if b.response == nil {
		b.response = &pb.ModelResponse{}
		b.add(&pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: b.response}})
	}
	b.response.Blocks = append(b.response.Blocks, block)
}

// toolReturned drops a result whose call is not open.
func (b *builder) toolReturned(id, text string, isError bool) {
	for _, call := range b.summary.OpenCalls {
		if call.GetUse().GetId() == id {
			b.response = nil
			b.add(transcript.Output(id, &pb.ToolOutput{Text: text, IsError: isError}))
			return
		}
	}
}

// endTurn is also for a turn that the user stopped: they may not want it continued.
func (b *builder) endTurn() {
	if !b.summary.MidTurn() {
		return
	}
	for _, call := range b.summary.OpenCalls {
		b.add(transcript.Close(call, false))
	}
	ending := &pb.TurnEnded{Number: b.summary.Turn, Outcome: &pb.TurnEnded_Stopped_{Stopped: &pb.TurnEnded_Stopped{Text: b.said}}}
	b.response, b.said = nil, ""
	b.add(&pb.Entry{Kind: &pb.Entry_TurnEnded{TurnEnded: ending}})
}

// compacted lets the model read the summary in place of all before it, as the tool's did.
func (b *builder) compacted(summary string) {
	if strings.TrimSpace(summary) != "" {
		b.response = nil
		b.add(&pb.Entry{Kind: &pb.Entry_Compaction{Compaction: &pb.Compaction{Summary: summary, KeepFrom: int64(len(b.entries))}}})
	}
}

// block is a part of a message, in either tool's format.
type block struct {
	Type, Text, ID, Name string
	Input                json.RawMessage
	ToolUseID            string `json:"tool_use_id"`
	IsError              bool   `json:"is_error"`
	Content              blocks
}

// blocks is content that may also be written as one string.
type blocks []block

func (b *blocks) UnmarshalJSON(data []byte) error {
	if *b = decode[[]block](data); data[0] == '"' {
		*b = blocks{{Type: "text", Text: decode[string](data)}}
	}
	return nil
}

// text joins the texts that keep says to, if it is not nil.
func (b blocks) text(keep func(string) bool) string {
	var texts []string
	for _, part := range b {
		if strings.HasSuffix(part.Type, "image") {
			texts = append(texts, "[An image, which the handoff left out]")
		} else if part.Text != "" && (keep == nil || keep(part.Text)) {
			texts = append(texts, part.Text)
		}
	}
	return strings.Join(texts, "\n")
}

// noneOf returns a filter of the texts that a tool writes in the user's name.
func noneOf(prefixes ...string) func(string) bool {
	return func(text string) bool {
		text = strings.TrimSpace(text)
		return !slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(text, prefix) })
	}
}
