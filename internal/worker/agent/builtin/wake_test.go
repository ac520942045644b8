package builtin

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

// BenchmarkWake reports the median time from the start of a turn to the first and
// the last byte of its request at the server, which does not parse it.
func BenchmarkWake(b *testing.B) {
	for _, api := range ms.APIs {
		for _, entries := range []int{10, 2000} {
			b.Run(fmt.Sprintf("%s/%d", api, entries), func(b *testing.B) { benchmarkWake(b, api, entries) })
		}
	}
}

func benchmarkWake(b *testing.B, api ms.API, entries int) {
	arrivals := make(chan time.Time, 2)
	sink := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		arrivals <- time.Now()
		_, _ = io.Copy(io.Discard, request.Body)
		arrivals <- time.Now()
		w.WriteHeader(http.StatusBadRequest)
	}))
	defer sink.Close()
	r := runOn(b, ms.Start(b), api, b.TempDir(), nil)
	r.options.Config.Model.BaseUrl, r.options.Config.Model.ContextWindowTokens = sink.URL, 100_000_000
	answer := func(block *pb.ModelResponse_Block) *pb.Entry {
		return &pb.Entry{Kind: &pb.Entry_ModelResponse{ModelResponse: &pb.ModelResponse{Blocks: []*pb.ModelResponse_Block{block}}}}
	}
	r.begin(prompt("go"))
	for len(r.entries) < entries {
		use := &pb.ToolUse{Id: fmt.Sprint("id", len(r.entries)), Name: "shell", Arguments: `{"command":"go test ./..."}`}
		output := &pb.ToolOutput{Text: strings.Repeat("a line of output\n", 25)}
		r.add(answer(model.UseBlock(use)), transcript.Call(transcript.FunctionCall(use)), transcript.Output(use.GetId(), output))
	}

	var first, last []time.Duration
	for b.Loop() {
		r.add(answer(model.TextBlock("waiting")))
		r.begin(user("wake up"))
		start := time.Now()
		r.resume()
		first, last = append(first, (<-arrivals).Sub(start)), append(last, (<-arrivals).Sub(start))
	}
	b.ReportMetric(float64(first[0].Microseconds()), "cold-µs")
	slices.Sort(first)
	slices.Sort(last)
	b.ReportMetric(float64(first[len(first)/2].Microseconds()), "first-byte-µs")
	b.ReportMetric(float64(last[len(last)/2].Microseconds()), "last-byte-µs")
}
