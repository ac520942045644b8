package overlay

import (
	"bufio"
	"errors"
	"io"
	"sync"

	"github.com/klauspost/compress/gzip"
)

// aheadBytes is how much is unzipped while the part before it is being used.
const aheadBytes = 256 << 10

// unzipAhead unzips on another goroutine, since that takes about as long as writing the
// files does. Once stop has returned, zipped is read no more.
func unzipAhead(zipped io.Reader) (_ io.Reader, stop func()) {
	from, to := io.Pipe()
	var unzipping sync.WaitGroup
	unzipping.Go(func() { to.CloseWithError(unzip(to, zipped)) })
	return bufio.NewReaderSize(from, aheadBytes), func() {
		_ = from.Close()
		unzipping.Wait()
	}
}

func unzip(to io.Writer, zipped io.Reader) error {
	unzipped, err := gzip.NewReader(bufio.NewReaderSize(zipped, aheadBytes))
	if errors.Is(err, io.EOF) {
		// The pipe would pass this on as a layer with no files.
		return io.ErrUnexpectedEOF
	} else if err != nil {
		return err
	}
	buffered := bufio.NewWriterSize(to, aheadBytes)
	if _, err := buffered.ReadFrom(unzipped); err != nil {
		return err
	}
	return buffered.Flush()
}
