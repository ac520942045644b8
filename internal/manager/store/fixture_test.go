package store_test

import (
	"bytes"
	"errors"
	"flag"
	"os"
	"path/filepath"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var updateFixture = flag.Bool("update", false, "Write the stored fixture anew. Never do so for a format that has been released.")

// fixture is a store as version 1 of the format wrote it.
const fixture = "testdata/v1"

// fixtureSegments are in the text format, which names fields, so a change to a field's number or type shows.
var fixtureSegments = []string{
	`entries { time { seconds: 1798804800 } execution_started { number: 1 pod_name: "p-1" } }
	 entries { setup_step { description: "npm ci" output: "ok" failed: true } }
	 entries { setup_phase_ended {} }`,
	`entries { turn_started { number: 1 } }
	 entries { input { number: 1 id: "prompt" kind: KIND_PROMPT text: "é $(X)\r\n" } }
	 entries { model_response { api: "anthropic" stop: STOP_TOKEN_LIMIT
	   blocks { text: "hm" provider_data: "id" } blocks { opaque: "\xff\x00" } blocks { tool_use { id: "1" name: "shell" arguments: "{}" } }
	   usage { model_calls: 1 input_tokens: 2 output_tokens: 0 cache_read_tokens: 4 } } }
	 entries { tool_call { use { id: "1" } function {} } }
	 entries { tool_result { call_id: "1" output { text: "no" is_error: true } } }
	 entries { tool_result { call_id: "2" interrupted {} } }
	 entries { checkpoint { id: "c0ffee" } }
	 entries { agent_output { text: "printed" } }
	 entries { compaction { summary: "so far" keep_from: 3 usage { model_calls: 1 } } }`,
	`entries { turn_ended { number: 1 yielded { call { wait_for_events { idle_timeout_seconds: 60 until: UNTIL_ALL_CHILDREN } } } } }
	 entries { tool_result { call_id: "3" wait_for_events {} } }
	 entries { tool_call { server { payload: "\xff\x00" } } }
	 entries { tool_result { call_id: "4" cancel {} } }
	 entries { turn_ended { number: 2 question { id: "5" text: "which?" } } }
	 entries { turn_ended { number: 3 approval_request { id: "6" text: "rm x" } } }
	 entries { turn_ended { number: 4 stopped { text: "said" } } }
	 entries { turn_ended { number: 5 failure { reason: "ModelRefused" message: "no" } } }
	 entries { turn_ended { number: 6 finished { summary: "42" success: true } } }`,
	`entries { tool_call { use { id: "7" name: "wait_for_events" } } }`,
}

// unknownVariant is field 99 of the last segment's call, as a later version might write it.
const unknownVariant = "\x9a\x06\x03\xff\x00\x01"

const fixtureInbox = `
	inputs { number: 1 id: "prompt" kind: KIND_PROMPT text: "go" }
	inputs { number: 2 id: "a" kind: KIND_USER text: "hurry" }
	inputs { number: 3 id: "b" kind: KIND_MESSAGE from: "p-a" text: "half way" }
	inputs { number: 4 id: "c/1" kind: KIND_LIFECYCLE from: "p-a" phase: "Success" text: "42" }
	inputs { number: 5 id: "watchdog-1" kind: KIND_TIMEOUT }
	inputs { number: 6 id: "d" kind: KIND_APPROVAL approval { id: "6" approved: true } }`

func fixtureContent(t *testing.T) (segments []*pb.Segment, inbox *pb.InputBatch) {
	inbox = &pb.InputBatch{}
	must(t, prototext.Unmarshal([]byte(fixtureInbox), inbox))
	for i, text := range fixtureSegments {
		segments = append(segments, &pb.Segment{})
		must(t, prototext.Unmarshal([]byte(text), segments[i]))
	}
	segments[len(segments)-1].GetEntries()[0].GetToolCall().ProtoReflect().SetUnknown(protoreflect.RawFields(unknownVariant))
	return segments, inbox
}

func openFixture(t *testing.T) *store.Store {
	dir, err := filepath.Abs(fixture)
	must(t, err)
	return store.New(openBucket(t, "file://"+dir), "cluster", roomy)
}

func writeFixture(t *testing.T) {
	must(t, errors.Join(os.RemoveAll(fixture), os.MkdirAll(fixture, 0o750)))
	s := openFixture(t)
	segments, inbox := fixtureContent(t)
	for i, segment := range segments {
		encoded, err := proto.Marshal(segment)
		must(t, errors.Join(err, s.AppendSegment(t.Context(), run, int64(i+1), encoded)))
	}
	head := storeInputs(t, s, storeInputs(t, s, "", inbox.GetInputs()[:2]), inbox.GetInputs()[2:])
	must(t, os.WriteFile(filepath.Join(fixture, "head"), []byte(head), 0o600))
}

func TestAStoredTranscriptAndInboxOpenWhole(t *testing.T) {
	if *updateFixture {
		writeFixture(t)
	}
	s := openFixture(t)
	want, inbox := fixtureContent(t)
	var last []byte
	for got, err := range s.Segments(t.Context(), run, 0, int64(len(want))) {
		must(t, err)
		if !proto.Equal(got, want[0]) {
			t.Errorf("got %v, want %v", got, want[0])
		}
		last, err = proto.Marshal(got)
		must(t, err)
		want = want[1:]
	}
	if len(want) > 0 || !bytes.HasSuffix(last, []byte(unknownVariant)) {
		t.Errorf("%d segments are missing, or the unknown variant was not kept in %q", len(want), last)
	}

	head, err := os.ReadFile(filepath.Join(fixture, "head"))
	must(t, err)
	inputs, err := s.Inputs(t.Context(), run, v1.Inbox{Head: string(head)}, 0)
	must(t, err)
	if got := (&pb.InputBatch{Inputs: inputs}); !proto.Equal(got, inbox) {
		t.Errorf("got %v, want %v", got, inbox)
	}
}
