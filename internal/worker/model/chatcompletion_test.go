package model

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Each line of pieces is the one tool call of a chunk.
var sloppyCalls = []struct {
	name, pieces string
	want         []string
}{
	{"interleaved pieces", `{"index":0,"id":"x","function":{"name":"a"}}
		{"index":1,"id":"y","function":{"name":"b","arguments":"{}"}}
		{"index":0,"function":{"arguments":"{}"}}`, []string{"a{}", "b{}"}},
	{"one index for all", `{"index":0,"id":"x","function":{"name":"a","arguments":"{}"}}
		{"index":0,"id":"y","function":{"name":"a","arguments":"{"}}
		{"index":0,"function":{"arguments":"}"}}`, []string{"a{}", "a{}"}},
	{"no index and no id", `{"function":{"name":"a","arguments":"{}"}}
		{"function":{"name":"a","arguments":"{}"}}`, []string{"a{}", "a{}"}},
	{"id and name in every piece", `{"index":0,"id":"x","function":{"name":"a","arguments":"{"}}
		{"index":0,"id":"x","function":{"name":"a","arguments":"}"}}`, []string{"a{}"}},
	{"arguments as an object", `{"index":0,"id":"x","function":{"name":"a","arguments":{"k":1}}}`, []string{`a{"k":1}`}},
}

func accumulate(pieces string) *pb.ModelResponse {
	var completion chatCompletion
	for piece := range strings.Lines(pieces) {
		if chunk := `{"choices":[{"delta":{"tool_calls":[` + piece + `]}}]}`; gjson.Valid(chunk) {
			_ = completion.add(gjson.Parse(chunk))
		}
	}
	return completion.answer()
}

func TestToolCallsOfCompatibleServersAreToldApart(t *testing.T) {
	for _, tt := range sloppyCalls {
		t.Run(tt.name, func(t *testing.T) {
			answer := accumulate(tt.pieces)
			var got []string
			for _, block := range answer.GetBlocks() {
				got = append(got, block.GetToolUse().GetName()+block.GetToolUse().GetArguments())
			}
			if !slices.Equal(got, tt.want) || answer.GetUsage().InputTokens != nil {
				t.Errorf("got %q with usage %v, want %q with none", got, answer.GetUsage(), tt.want)
			}
		})
	}
}

func TestACallsSignatureGoesBack(t *testing.T) {
	answer := accumulate(`{"id":"x","function":{"name":"a"},"extra_content":{"signature":"s"}}`)
	encoded, err := (&chatAPI{}).encode(Replay(answer, true), concessions{})
	if err != nil || gjson.GetBytes(encoded, "tool_calls.0.extra_content.signature").Str != "s" {
		t.Errorf("got %s, %v", encoded, err)
	}
}

func FuzzAnyToolCallChunksCanGoBackInEveryAPI(f *testing.F) {
	for _, tt := range sloppyCalls {
		f.Add(tt.pieces)
	}
	f.Fuzz(func(t *testing.T, pieces string) {
		message := Replay(accumulate(pieces), true)
		if message == nil {
			t.Skip()
		}
		for _, api := range []api{&chatAPI{}, &responsesAPI{}, &anthropicAPI{}} {
			if encoded, err := api.encode(concessions{}.adapt(api.name(), []*Message{message}, 0, false), concessions{}); err != nil || !json.Valid([]byte("["+string(encoded)+"]")) {
				t.Errorf("%T: %s, %v", api, encoded, err)
			}
		}
	})
}
