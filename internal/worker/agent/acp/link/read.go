package link

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

// maxLineBytes keeps an agent that never ends its line from filling the memory.
const maxLineBytes = 128 << 20

// read hands on each message of a stream, and writes all else to noise.
func read(stream io.Reader, limit int, noise io.Writer, receive func(jsonrpc.Message)) {
	lines := bufio.NewReader(stream)
	for {
		line, size, err := readLine(lines, limit)
		if size > limit {
			_, _ = fmt.Fprintf(noise, "[a line of %d bytes, where the limit is %d]\n", size, limit)
		} else if message := decode(line, noise); message != nil {
			receive(message)
		}
		if err != nil {
			return
		}
	}
}

// readLine returns a line's size, and the line itself if that is within limit.
func readLine(lines *bufio.Reader, limit int) (line []byte, size int, err error) {
	for err = bufio.ErrBufferFull; errors.Is(err, bufio.ErrBufferFull); {
		var piece []byte
		piece, err = lines.ReadSlice('\n')
		if size += len(piece); size <= limit {
			line = append(line, piece...)
		}
	}
	return line, size, err
}

func decode(line []byte, noise io.Writer) (message jsonrpc.Message) {
	line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF")))
	// Noise that lacks a line break runs into the next message.
	if start := bytes.IndexByte(line, '{'); start >= 0 {
		if decoded, err := jsonrpc.DecodeMessage(line[start:]); err == nil {
			message, line = decoded, line[:start]
		}
	}
	if len(line) > 0 {
		_, _ = fmt.Fprintf(noise, "%s\n", line)
	}
	return message
}
