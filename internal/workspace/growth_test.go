package workspace_test

import (
	"crypto/rand"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func TestThePodsCopyOfCheckpointsStaysInProportionToTheFiles(t *testing.T) {
	const rewritten, turns = 3 << 20, 24
	for name, unchanged := range map[string]int{"alone": 0, "beside larger files": 12 << 20} {
		t.Run(name, func(t *testing.T) {
			e := newExecution(t, newBlobs(), nil)
			must(t, e.Prepare(t.Context(), "", nil))
			write := func(name string, size int) {
				content := make([]byte, size)
				_, _ = rand.Read(content)
				must(t, os.WriteFile(filepath.Join(e.dir, name), content, 0o600))
			}
			write("unchanged", unchanged)
			for turn := range turns {
				write("rewritten", rewritten)
				_, err := e.Checkpoint(t.Context())
				must(t, err)
				var size int64
				must(t, filepath.Walk(e.state, func(_ string, info fs.FileInfo, err error) error {
					if err == nil {
						size += info.Size()
					}
					return err
				}))
				if limit := int64(2*(unchanged+rewritten) + rewritten + 9<<20); size > limit {
					t.Fatalf("after %d turns the copy holds %d bytes, which is more than %d", turn+1, size, limit)
				}
			}
		})
	}
}
