// Package chunks reads the bytes that a stream of messages carries.
package chunks

import (
	"cmp"
	"io"
)

// Chunk is a message that carries some of the bytes.
type Chunk interface{ GetData() []byte }

// Stream is the receiving end of a Connect stream.
type Stream[C Chunk] interface {
	Receive() bool
	Msg() C
	Err() error
}

// NewReader returns the data of the stream's remaining messages, end to end.
func NewReader[C Chunk](stream Stream[C]) io.Reader { return &reader[C]{stream: stream} }

type reader[C Chunk] struct {
	stream Stream[C]
	unread []byte
}

func (r *reader[C]) Read(p []byte) (int, error) {
	for len(r.unread) == 0 {
		if !r.stream.Receive() {
			return 0, cmp.Or(r.stream.Err(), io.EOF)
		}
		r.unread = r.stream.Msg().GetData()
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
