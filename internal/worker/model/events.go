package model

import (
	"bufio"
	"bytes"
	"errors"
	"io"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/system/plaintext"
)

// eventReader mends an event stream for the SDKs' decoders, which pass over a line
// "error: ..." and a last event that no blank line follows.
type eventReader struct {
	io.Closer
	lines   *bufio.Reader
	pending []byte
	err     error
}

func newEventReader(body io.ReadCloser) *eventReader {
	return &eventReader{Closer: body, lines: bufio.NewReader(body)}
}

func (r *eventReader) Read(p []byte) (int, error) {
	for len(r.pending) == 0 {
		if r.err != nil {
			return 0, r.err
		}
		r.pending, r.err = r.lines.ReadBytes('\n')
		r.pending = bytes.TrimPrefix(r.pending, []byte("\uFEFF"))
		if cause, ok := bytes.CutPrefix(r.pending, []byte("error:")); ok {
			r.pending = errorEvent(string(bytes.TrimSpace(cause)))
		}
		if errors.Is(r.err, io.EOF) {
			r.pending = append(r.pending, "\n\n"...)
		}
	}
	n := copy(p, r.pending)
	r.pending = r.pending[n:]
	return n, nil
}

func errorEvent(cause string) []byte {
	if !gjson.Valid(cause) {
		cause = plaintext.JSON(cause)
	} else if inner := gjson.Get(cause, "error"); inner.Exists() {
		cause = inner.Raw
	}
	return []byte("\nevent: error\ndata: {\"type\":\"error\",\"error\":" + cause + "}\n\n")
}
