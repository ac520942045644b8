package modelproxy

import (
	"bytes"
	"cmp"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"sync"

	"agentrun.dev/agentrun/internal/worker/model"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxEventBytes bounds what is held of an answer to find its usage.
const maxEventBytes = 16 << 20

// meter knows of an answer's usage or failure before the agent has read it.
type meter struct {
	mu       sync.Mutex
	inFlight int
	trouble  *model.Error
	calls    int64
	// tokens is nil while none were reported.
	tokens *tokens
}

// tokens counts those written to a prompt cache both as written and as input.
type tokens struct{ input, cached, written, output int64 }

// TakeUsage returns the usage since its last call, or nil if there was none.
func (m *meter) TakeUsage() *pb.Usage {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.calls == 0 && m.tokens == nil {
		return nil
	}
	usage := &pb.Usage{ModelCalls: m.calls}
	if t := m.tokens; t != nil {
		usage.InputTokens, usage.CacheReadTokens, usage.OutputTokens = &t.input, &t.cached, &t.output
		if t.written > 0 {
			usage.CacheWriteTokens = &t.written
		}
	}
	m.calls, m.tokens = 0, nil
	return usage
}

// TakeTrouble returns, once, why the latest request to the run's model failed.
func (m *meter) TakeTrouble() *model.Error {
	m.mu.Lock()
	defer m.mu.Unlock()
	trouble := m.trouble
	m.trouble = nil
	return trouble
}

// Busy reports whether a request is in flight.
func (m *meter) Busy() bool {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.inFlight > 0
}

func (m *meter) locked(change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change()
}

func (m *meter) setTrouble(trouble *model.Error) { m.locked(func() { m.trouble = trouble }) }

func (m *meter) begin() (end func()) {
	m.locked(func() { m.inFlight++ })
	return func() { m.locked(func() { m.inFlight-- }) }
}

func (m *meter) count(response *http.Response) io.ReadCloser {
	m.locked(func() { m.calls++ })
	return &countedBody{ReadCloser: response.Body, meter: m, whole: strings.Contains(response.Header.Get("Content-Type"), "json")}
}

// countedBody reads the usage of an answer as it passes.
type countedBody struct {
	io.ReadCloser
	meter *meter
	// whole says that the answer is one JSON document, and no stream of events.
	whole   bool
	pending []byte
	counted tokens
}

func (b *countedBody) Read(p []byte) (int, error) {
	n, err := b.ReadCloser.Read(p)
	for piece := range bytes.Lines(p[:n]) {
		if len(b.pending) < maxEventBytes {
			b.pending = append(b.pending, piece...)
		}
		if !b.whole && bytes.HasSuffix(piece, []byte("\n")) {
			b.endEvent()
		}
	}
	if err != nil {
		b.endEvent()
	}
	return n, err
}

// endEvent adds what an event reports beyond the earlier ones: counts are running totals.
func (b *countedBody) endEvent() {
	reported, ok := tokensOf(bytes.TrimPrefix(b.pending, []byte("data:")))
	if b.pending = b.pending[:0]; !ok {
		return
	}
	b.meter.locked(func() {
		total := cmp.Or(b.meter.tokens, &tokens{})
		raise := func(total, counted *int64, reported int64) {
			more := max(reported-*counted, 0)
			*total, *counted = *total+more, *counted+more
		}
		raise(&total.input, &b.counted.input, reported.input)
		raise(&total.cached, &b.counted.cached, reported.cached)
		raise(&total.written, &b.counted.written, reported.written)
		raise(&total.output, &b.counted.output, reported.output)
		b.meter.tokens = total
	})
}

// wireUsage has the fields of every API, of which an event fills one's.
type wireUsage struct {
	Input      int64 `json:"input_tokens"`
	Output     int64 `json:"output_tokens"`
	CacheWrite int64 `json:"cache_creation_input_tokens"`
	CacheRead  int64 `json:"cache_read_input_tokens"`

	Prompt        int64       `json:"prompt_tokens"`
	Completion    int64       `json:"completion_tokens"`
	InputDetails  wireDetails `json:"input_tokens_details"`
	PromptDetails wireDetails `json:"prompt_tokens_details"`

	PromptTokenCount, CachedContentTokenCount, CandidatesTokenCount, ThoughtsTokenCount int64
}

type wireDetails struct {
	Cached int64 `json:"cached_tokens"`
}

func tokensOf(data []byte) (tokens, bool) {
	var event struct {
		Usage, UsageMetadata *wireUsage
		Message, Response    struct{ Usage *wireUsage }
	}
	if !bytes.Contains(data, []byte(`"usage`)) || json.Unmarshal(data, &event) != nil {
		return tokens{}, false
	}
	u := cmp.Or(event.Usage, event.UsageMetadata, event.Message.Usage, event.Response.Usage)
	if u == nil {
		return tokens{}, false
	}
	// All but Anthropic count the cached tokens among the input.
	included := u.InputDetails.Cached + u.PromptDetails.Cached + u.CachedContentTokenCount
	return tokens{
		input:   u.Input + u.CacheWrite + u.Prompt + u.PromptTokenCount - included,
		cached:  u.CacheRead + included,
		written: u.CacheWrite,
		output:  u.Output + u.Completion + u.CandidatesTokenCount + u.ThoughtsTokenCount,
	}, true
}
