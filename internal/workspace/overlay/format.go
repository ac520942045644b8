package overlay

import (
	"archive/tar"
	"crypto/rand"
	"errors"
	"fmt"
	"io"

	"github.com/klauspost/compress/zstd"
)

// A layer is a tar.zst of a comment, and then of keys. An entry with this record stands for a removal.
const removedRecord = "AGENTRUN.removed"

// windowBytes is how far back a layer may repeat itself. It bounds the memory of both ends.
const windowBytes = 1 << 20

// writeLayer writes a layer with the entries that fill adds.
func writeLayer(to io.Writer, fill func(*tar.Writer) error) error {
	zipped, err := zstd.NewWriter(to, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(windowBytes))
	if err != nil {
		return err
	}
	archive := tar.NewWriter(zipped)
	// As with a checkpoint's packs, no blob may be stored twice.
	if err = archive.WriteHeader(&tar.Header{Typeflag: tar.TypeXGlobalHeader, PAXRecords: map[string]string{"comment": rand.Text()}}); err == nil {
		err = fill(archive)
	}
	if err == nil {
		err = archive.Close()
	}
	return errors.Join(err, zipped.Close())
}

// readLayer calls visit for each entry. Whether the layer was whole is known only at the end.
func readLayer(layer io.Reader, visit func(header *tar.Header, content io.Reader) error) error {
	unzipped, err := zstd.NewReader(layer, zstd.WithDecoderMaxWindow(windowBytes), zstd.WithDecoderLowmem(false))
	if err != nil {
		return err
	}
	defer unzipped.Close()
	archive := tar.NewReader(unzipped)
	// Without its comment, an empty blob would pass for a layer with no files.
	if _, err := archive.Next(); err != nil {
		return fmt.Errorf("reading the layer's start: %w", err)
	}
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			// The checksum comes after the archive's end.
			_, err = io.Copy(io.Discard, unzipped)
			return err
		}
		if err == nil {
			err = visit(header, archive)
		}
		if err != nil {
			return err
		}
	}
}
