package machine

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/sandboxapi"
	"agentrun.dev/agentrun/internal/protocol/toolimage"
	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

const (
	defaultReadLines = 2000
	maxReadBytes     = 48 << 10
	maxLineBytes     = 2000
	// maxScanBytes is how far into a file a range may lie.
	maxScanBytes = 256 << 20
	// sniffBytes is how much of a file must be free of NUL for it to be text, as in git.
	sniffBytes = 8000
)

func (m Machine) readFile(ctx context.Context, args tools.ReadFileArgs) (result sandboxapi.ToolResult, err error) {
	if args.Offset < 0 || args.Limit < 0 {
		return result, errors.New("offset and limit must not be negative")
	}
	file, err := m.open(args.Path, os.O_RDONLY)
	if err != nil {
		return result, err
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })()

	reader := bufio.NewReaderSize(file, sniffBytes)
	switch start, _ := reader.Peek(sniffBytes); {
	case bytes.IndexByte(start, 0) < 0:
		result.Text, err = m.readLines(reader, args)
	case toolimage.Is(start):
		result.Image, err = m.readImage(reader)
	default:
		err = fmt.Errorf("%s is a binary file; inspect it with shell", args.Path)
	}
	return result, err
}

// readImage reads one byte more than an image may have. The worker judges it.
func (m Machine) readImage(reader io.Reader) ([]byte, error) {
	data, err := io.ReadAll(io.LimitReader(reader, toolimage.MaxBytes+1))
	if m.Masker.Mask(string(data)) != string(data) {
		return nil, errors.New("the image cannot be shown, since its file holds a secret")
	}
	return data, err
}

func (m Machine) readLines(reader io.Reader, args tools.ReadFileArgs) (text string, err error) {
	lines := &lineRange{first: max(args.Offset, 1), limit: cmp.Or(args.Limit, defaultReadLines)}
	// Masking comes first, so that no range or cut can leave part of a secret.
	masked := m.Masker.Writer(lines)
	switch _, err = io.CopyN(masked, reader, maxScanBytes); {
	case err == nil:
		return "", fmt.Errorf("that range of %s ends beyond its first %d MiB; use shell", args.Path, maxScanBytes>>20)
	case errors.Is(err, io.EOF):
		err = masked.Close()
	}
	if errors.Is(err, errRangeFull) {
		return fmt.Sprintf("%s[The file goes on; read from offset %d for more]", lines.out.String(), lines.ended+1), nil
	}
	if err != nil {
		return "", err
	}
	return lines.finish()
}

var errRangeFull = errors.New("the range is full")

// lineRange numbers and keeps a range of the lines that are written to it.
type lineRange struct {
	first, limit int

	out strings.Builder
	// ended counts the lines so far. Of the next, line is the start and length the size.
	ended  int
	line   []byte
	length int
}

func (r *lineRange) Write(p []byte) (int, error) {
	for piece := range bytes.Lines(p) {
		if r.ended+1-r.first >= r.limit || r.out.Len() >= maxReadBytes {
			return 0, errRangeFull
		}
		r.line = append(r.line, piece[:min(len(piece), maxLineBytes-len(r.line))]...)
		r.length += len(piece)
		if piece[len(piece)-1] == '\n' {
			r.endLine()
		}
	}
	return len(p), nil
}

func (r *lineRange) endLine() {
	if r.ended++; r.ended >= r.first {
		text := plaintext.Valid(strings.TrimSuffix(strings.TrimSuffix(string(r.line), "\n"), "\r"))
		if r.length > len(r.line) {
			text += fmt.Sprintf("[... %d more bytes in this line]", r.length-len(r.line))
		}
		fmt.Fprintf(&r.out, "%d\t%s\n", r.ended, text)
	}
	r.line, r.length = r.line[:0], 0
}

func (r *lineRange) finish() (string, error) {
	if r.length > 0 {
		r.endLine()
	}
	switch {
	case r.ended == 0:
		return "[The file is empty]", nil
	case r.ended < r.first:
		return "", fmt.Errorf("the file has only %d lines", r.ended)
	}
	return r.out.String(), nil
}
