package conversation

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"math"
	"os"
	"path/filepath"
	"strings"

	"github.com/klauspost/compress/zstd"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	// compressed ends the name of a session that Codex has not used for a week.
	compressed = ".zst"
	wholeFile  = math.MaxInt64
)

// lineReader reads the files of one session, and keeps what went wrong.
type lineReader struct {
	home string
	// damaged counts the lines that are not JSON. A file's last is not among them: a
	// tool that is still writing, or was killed, leaves it cut short.
	damaged int
	err     error
}

// file yields the lines in so many bytes at the start of a file.
func (r *lineReader) file(name string, limit int64) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		if err := r.read(name, limit, yield); err != nil {
			r.err = fmt.Errorf("%s: %w", name, err)
		}
	}
}

func (r *lineReader) read(name string, limit int64, yield func([]byte) bool) error {
	opened, err := os.Open(filepath.Join(r.home, name))
	if err != nil {
		return err
	}
	defer opened.Close()
	var content io.Reader = opened
	if strings.HasSuffix(name, compressed) {
		decoder, err := zstd.NewReader(opened, zstd.WithDecoderConcurrency(1))
		if err != nil {
			return err
		}
		defer decoder.Close()
		content = decoder
	}
	return r.scan(io.LimitReader(content, limit), yield)
}

// scan yields the lines that are JSON, however long.
func (r *lineReader) scan(content io.Reader, yield func([]byte) bool) error {
	reader := bufio.NewReader(transform.NewReader(content, unicode.BOMOverride(transform.Nop)))
	for {
		line, err := reader.ReadBytes('\n')
		last := errors.Is(err, io.EOF)
		if err != nil && !last {
			return err
		}
		line = bytes.TrimSpace(line)
		switch valid := json.Valid(line); {
		case valid && !yield(line), last:
			return nil
		case !valid && len(line) > 0:
			r.damaged++
		}
	}
}

// decode reads what it can. A field of another type, as a later version may have, stays empty.
func decode[T any](line []byte) (value T) {
	_ = json.Unmarshal(line, &value)
	return value
}
