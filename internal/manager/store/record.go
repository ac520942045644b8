package store

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
)

// A record is the magic, the format version as one byte, the payload's CRC-32C
// in big-endian order, and the payload.
const (
	magic         = "AGRN"
	formatVersion = 1
	headerSize    = len(magic) + 1 + crc32.Size
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func seal(payload []byte) []byte {
	record := make([]byte, 0, headerSize+len(payload))
	record = append(append(record, magic...), formatVersion)
	record = binary.BigEndian.AppendUint32(record, crc32.Checksum(payload, castagnoli))
	return append(record, payload...)
}

func unseal(record []byte) ([]byte, error) {
	if len(record) < headerSize || !bytes.HasPrefix(record, []byte(magic)) {
		return nil, errors.New("its header is torn or corrupt")
	}
	if version := record[len(magic)]; version != formatVersion {
		return nil, fmt.Errorf("it has format version %d, and this operator reads version %d: upgrade the operator", version, formatVersion)
	}
	payload := record[headerSize:]
	if binary.BigEndian.Uint32(record[len(magic)+1:]) != crc32.Checksum(payload, castagnoli) {
		return nil, errors.New("it is torn or corrupt")
	}
	return payload, nil
}
