package sandboxapi

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"sync"
)

// A caller sends one frame with its request, and then its input as plain bytes. It gets
// frames of output, and last a message or an error. A frame is a kind, a size and a payload.
const (
	frameMessage byte = iota + 1
	frameError
	frameOut
	frameErr
)

const (
	headerBytes = 5
	// maxMessageBytes has room for the largest transcript entry, escaped.
	maxMessageBytes = 8 << 20
	maxChunkBytes   = 128 << 10
)

func appendFrame(buffer []byte, kind byte, payload []byte) []byte {
	return append(binary.BigEndian.AppendUint32(append(buffer, kind), uint32(len(payload))), payload...)
}

func writeFrame(to io.Writer, kind byte, payload []byte) error {
	_, err := to.Write(appendFrame(nil, kind, payload))
	return err
}

// readFrame puts the payload into buffer, if that has room.
func readFrame(from io.Reader, buffer []byte) (kind byte, payload []byte, err error) {
	var header [headerBytes]byte
	if _, err := io.ReadFull(from, header[:]); err != nil {
		return 0, nil, err
	}
	size := binary.BigEndian.Uint32(header[1:])
	if size > maxMessageBytes {
		return 0, nil, fmt.Errorf("a frame of %d bytes, where the limit is %d", size, maxMessageBytes)
	}
	payload = buffer[:0]
	// Memory grows with what has arrived, and not with what the header claims.
	for left := int(size); left > 0 && err == nil; {
		n := min(left, maxChunkBytes)
		payload = slices.Grow(payload, n)[:len(payload)+n]
		_, err = io.ReadFull(from, payload[len(payload)-n:])
		left -= n
	}
	return header[0], payload, err
}

// frameWriter keeps the frames of a call's two outputs from mixing.
type frameWriter struct {
	mu sync.Mutex
	to io.Writer
	// frame is kept, so that a long output makes no garbage.
	frame []byte
}

func (w *frameWriter) write(kind byte, payload []byte) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frame = appendFrame(w.frame[:0], kind, payload)
	_, err := w.to.Write(w.frame)
	return err
}

func (w *frameWriter) stream(kind byte) io.Writer { return output{w, kind} }

type output struct {
	frames *frameWriter
	kind   byte
}

func (o output) Write(data []byte) (written int, err error) {
	for chunk := range slices.Chunk(data, maxChunkBytes) {
		if err := o.frames.write(o.kind, chunk); err != nil {
			return written, err
		}
		written += len(chunk)
	}
	return written, nil
}
