package model

import (
	"bytes"
	"encoding/json"
	"fmt"
)

// encoder encodes each message once. The SDKs would encode the whole history
// for every request, which takes a long conversation many milliseconds.
type encoder struct {
	preamble *Preamble
	head     []byte
	// concessions are those that the messages were encoded with.
	concessions concessions
	messages    []*Message
	encoded     [][]byte
}

// encodedRequest is a request body in parts, which belong to the encoder.
type encodedRequest struct {
	head     []byte
	messages [][]byte
}

func (e *encoder) encode(api api, request Request, concessions concessions) (encodedRequest, error) {
	if request.Preamble != e.preamble {
		head, err := api.head(request.Preamble)
		if err != nil {
			return encodedRequest{}, err
		}
		e.preamble, e.head = request.Preamble, head
	}
	known := 0
	for concessions == e.concessions && known < min(len(e.messages), len(request.Messages)) && e.messages[known] == request.Messages[known] {
		known++
	}
	clear(e.messages[known:])
	clear(e.encoded[known:])
	e.concessions, e.messages, e.encoded = concessions, e.messages[:known], e.encoded[:known]
	hidden := concessions.hiddenUpTo(request.Messages)
	for i := known; i < len(request.Messages); i++ {
		encoded, err := api.encode(concessions.adapt(api.name(), request.Messages, i, i < hidden), concessions)
		if err != nil {
			return encodedRequest{}, err
		}
		e.messages, e.encoded = append(e.messages, request.Messages[i]), append(e.encoded, encoded)
	}
	return encodedRequest{head: e.head, messages: e.encoded}, nil
}

func (r encodedRequest) bytes() []byte {
	size := len(r.head) + len("]}")
	for _, message := range r.messages {
		size += len(message) + len(",")
	}
	body := append(make([]byte, 0, size), r.head...)
	for _, message := range r.messages {
		body = append(append(body, message...), ',')
	}
	return append(bytes.TrimSuffix(body, []byte(",")), "]}"...)
}

// openList encodes params, and leaves it open at the start of one more field, a
// list. The SDKs set "stream" themselves, and find it soonest if it comes first.
func openList(params json.Marshaler, field string) ([]byte, error) {
	object, err := params.MarshalJSON()
	if err != nil {
		return nil, err
	}
	return fmt.Appendf(nil, `{"stream":true,%s,%q:[`, object[1:len(object)-1], field), nil
}

// joinItems encodes the items of a list, without its brackets.
func joinItems[T json.Marshaler](items ...T) ([]byte, error) {
	encoded := make([][]byte, len(items))
	for i, item := range items {
		var err error
		if encoded[i], err = item.MarshalJSON(); err != nil {
			return nil, err
		}
	}
	return bytes.Join(encoded, []byte(",")), nil
}
