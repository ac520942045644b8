// Package pktline reads and writes git's packets: four hexadecimal digits of length, then the data.
package pktline

import (
	"fmt"
	"io"
	"slices"
	"strconv"
	"sync"
)

// Flush is the packet that ends a list of others.
const Flush = "0000"

const (
	headerBytes = 4
	maxBytes    = 65520
)

// Band is the first byte of a packet on a stream that carries several.
type Band byte

// The bands, as git numbers them.
const (
	Data Band = iota + 1
	Progress
	Fatal
)

// Read returns a packet's data, or nil for Flush. It reads no further than the packet's end.
func Read(r io.Reader) ([]byte, error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	if string(header[:]) == Flush {
		return nil, nil
	}
	length, err := strconv.ParseUint(string(header[:]), 16, 16)
	if err != nil || length <= headerBytes || length > maxBytes {
		return nil, fmt.Errorf("%q is not the length of a git packet", header)
	}
	data := make([]byte, length-headerBytes)
	_, err = io.ReadFull(r, data)
	return data, err
}

// Append adds one packet, whose data must fit in it.
func Append(packets []byte, data string) []byte {
	return fmt.Appendf(packets, "%04x%s", headerBytes+len(data), data)
}

// Mux puts several bands on one stream. It is safe for concurrent use.
type Mux struct {
	mu     sync.Mutex
	stream io.Writer
	packet []byte
}

// NewMux returns a Mux that writes to stream.
func NewMux(stream io.Writer) *Mux { return &Mux{stream: stream} }

// Band returns a writer for one band.
func (m *Mux) Band(band Band) io.Writer { return bandWriter{m, band} }

type bandWriter struct {
	mux  *Mux
	band Band
}

func (w bandWriter) Write(data []byte) (int, error) {
	m := w.mux
	m.mu.Lock()
	defer m.mu.Unlock()
	for chunk := range slices.Chunk(data, maxBytes-headerBytes-1) {
		m.packet = append(fmt.Appendf(m.packet[:0], "%04x%c", headerBytes+1+len(chunk), w.band), chunk...)
		if _, err := m.stream.Write(m.packet); err != nil {
			return 0, err
		}
	}
	return len(data), nil
}
