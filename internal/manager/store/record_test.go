package store

import (
	"bytes"
	"testing"
)

func FuzzOnlyASealedRecordOpens(f *testing.F) {
	for _, seed := range [][]byte{nil, []byte(magic), seal(nil), seal([]byte("payload")), seal([]byte("payload"))[:12], []byte("AGRN\x02\x00\x00\x00\x00")} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		if payload, err := unseal(data); err == nil && !bytes.Equal(seal(payload), data) {
			t.Errorf("%q opened as %q, which seals differently", data, payload)
		}
		if payload, err := unseal(seal(data)); err != nil || !bytes.Equal(payload, data) {
			t.Errorf("%q came back as %q, %v", data, payload, err)
		}
	})
}
