package gateway

import (
	"bytes"
	"fmt"
	"io"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

func TestTheBytesOfCallsInFlightAreBounded(t *testing.T) {
	const largest = workerenv.MaxRPCBytes
	zeros := make([]byte, 2*largest)
	shared := &budget{held: map[holder]int{}}
	var open []*meteredBody
	expect := func(what string, want bool, namespace, pod, procedure string, size int) {
		t.Helper()
		body := &meteredBody{ReadCloser: io.NopCloser(bytes.NewReader(zeros[:size])), budget: shared, pod: holder{namespace, pod}, most: largestMessage(procedure)}
		_, err := io.Copy(io.Discard, body)
		if (err == nil) != want {
			t.Fatalf("%s: %v", what, err)
		}
		if err != nil {
			body.giveBack()
		} else {
			open = append(open, body)
		}
	}
	const appending, uploading = agentrunv1connect.WorkerServiceAppendProcedure, agentrunv1connect.WorkerServicePutBlobProcedure

	expect("a pod's largest call passes", true, "a", "0", appending, largest)
	expect("its second is refused", false, "a", "0", appending, largest)
	expect("its upload holds one chunk at a time, and passes", true, "a", "0", uploading, 2*largest)
	expect("another pod's passes", true, "a", "1", appending, largest)
	expect("the namespace's third is refused", false, "a", "2", appending, largest)
	for i := range 3 {
		expect("other namespaces have room", true, fmt.Sprint("b", i), "0", appending, largest)
	}
	expect("the manager has no room for a sixth", false, "c", "0", appending, largest)
	expect("a small call always passes", true, "a", "0", appending, freeBytes)
	for _, body := range open {
		body.giveBack()
	}
	if len(shared.held) > 0 {
		t.Errorf("still held after every call has ended: %v", shared.held)
	}
}
