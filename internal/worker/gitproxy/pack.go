package gitproxy

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash"
	"io"
)

// The kinds of a pack's entries that matter here. See gitformat-pack(5).
const (
	kindCommit      = 1
	kindTag         = 4
	kindOffsetDelta = 6
	kindRefDelta    = 7
)

// Commits beyond these limits are left out of a history, and a description says that it is not whole.
const (
	maxCommitBytes  = 256 << 10
	maxHistoryBytes = 4 << 20
	// entryOverhead keeps many tiny commits within the limit too.
	entryOverhead = 256
)

var errDamagedPack = errors.New("the pack is damaged")

// history holds the commits and tags of a pack, by the ids that their contents hash to.
type history map[string]object

type object struct {
	kind byte
	data []byte
}

// packReader finds the commits in a pack as it streams by. Git cannot do that
// without the objects that the pack's deltas build on, which are on the host.
type packReader struct {
	input   *bufio.Reader
	offset  int64
	newHash func() hash.Hash
	inflate io.ReadCloser

	history  history
	byOffset map[int64]object
	kept     int
}

func readHistory(c *commands, input *bufio.Reader) (history, error) {
	if !c.hasPack() {
		return nil, nil
	}
	p := &packReader{input: input, newHash: sha1.New, history: history{}, byOffset: map[int64]object{}}
	if len(c.updates[0].GetNew()) == 2*sha256.Size {
		p.newHash = sha256.New
	}
	var header [12]byte
	if _, err := io.ReadFull(p, header[:]); err != nil || string(header[:4]) != "PACK" {
		return nil, errDamagedPack
	}
	for range binary.BigEndian.Uint32(header[8:]) {
		if err := p.readEntry(); err != nil {
			return nil, fmt.Errorf("%w: %w", errDamagedPack, err)
		}
	}
	return p.history, nil
}

func (p *packReader) Read(data []byte) (int, error) {
	n, err := p.input.Read(data)
	p.offset += int64(n)
	return n, err
}

// ReadByte keeps zlib from reading past an entry's end.
func (p *packReader) ReadByte() (byte, error) {
	p.offset++
	return p.input.ReadByte()
}

func (p *packReader) readEntry() error {
	start := p.offset
	first, err := p.ReadByte()
	// The size follows, which inflating shows anyway.
	for next := first; err == nil && next&0x80 != 0; {
		next, err = p.ReadByte()
	}
	if err != nil {
		return err
	}
	entry := object{kind: first >> 4 & 7}
	base, err := p.readBase(entry.kind, start)
	if err != nil {
		return err
	}
	wanted := (entry.kind == kindCommit || entry.kind == kindTag || base.kind != 0) && p.kept < maxHistoryBytes
	if entry.data, err = p.readData(wanted); err != nil || entry.data == nil {
		return err
	}
	if base.kind != 0 {
		if entry = (object{base.kind, applyDelta(base.data, entry.data)}); entry.data == nil {
			return nil
		}
	}
	id := p.newHash()
	fmt.Fprintf(id, "%s %d\x00%s", map[byte]string{kindCommit: "commit", kindTag: "tag"}[entry.kind], len(entry.data), entry.data)
	p.history[hex.EncodeToString(id.Sum(nil))], p.byOffset[start] = entry, entry
	p.kept += len(entry.data) + entryOverhead
	return nil
}

// readBase returns the object that a delta builds on, if that was kept.
func (p *packReader) readBase(kind byte, start int64) (object, error) {
	switch kind {
	case kindRefDelta:
		id := make([]byte, p.newHash().Size())
		_, err := io.ReadFull(p, id)
		return p.history[hex.EncodeToString(id)], err
	case kindOffsetDelta:
		for distance := int64(-1); ; {
			next, err := p.ReadByte()
			if distance = (distance+1)<<7 | int64(next&0x7f); err != nil || next&0x80 == 0 {
				return p.byOffset[start-distance], err
			}
		}
	}
	return object{}, nil
}

// readData inflates an entry. It returns nil for one that is unwanted or too large.
func (p *packReader) readData(wanted bool) (data []byte, err error) {
	if p.inflate == nil {
		p.inflate, err = zlib.NewReader(p)
	} else {
		err = p.inflate.(zlib.Resetter).Reset(p, nil)
	}
	if err == nil && wanted {
		data, err = io.ReadAll(io.LimitReader(p.inflate, maxCommitBytes))
	}
	if err != nil {
		return nil, err
	}
	if rest, err := io.Copy(io.Discard, p.inflate); err != nil || rest > 0 {
		return nil, err
	}
	return bytes.Clone(data), nil
}

// applyDelta returns nil if the delta is malformed, or its result too large.
func applyDelta(base, delta []byte) (result []byte) {
	r := bytes.NewReader(delta)
	// The sizes of the base and of the result come first.
	for range 2 {
		if _, err := binary.ReadUvarint(r); err != nil {
			return nil
		}
	}
	for len(result) <= maxCommitBytes {
		instruction, err := r.ReadByte()
		if err != nil {
			return result
		}
		source, from, size := delta, len(delta)-r.Len(), int(instruction)
		if instruction&0x80 == 0 {
			_, _ = r.Seek(int64(size), io.SeekCurrent)
		} else {
			// Each further bit says that one byte of the offset or the size follows.
			var fields [8]byte
			for bit := range 7 {
				if instruction&(1<<bit) != 0 {
					fields[bit], _ = r.ReadByte()
				}
			}
			source, from, size = base, int(binary.LittleEndian.Uint32(fields[:4])), int(binary.LittleEndian.Uint32(fields[4:]))
			if size == 0 {
				size = 1 << 16
			}
		}
		if from+size > len(source) {
			return nil
		}
		result = append(result, source[from:from+size]...)
	}
	return nil
}
