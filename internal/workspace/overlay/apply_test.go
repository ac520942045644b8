package overlay

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"golang.org/x/sys/unix"

	"agentrun.dev/agentrun/test/expect"
)

// layerOf takes entries of the forms NAME=CONTENT, NAME>TARGET and !NAME, which is a removal.
func layerOf(t *testing.T, entries ...string) []byte {
	var layer bytes.Buffer
	expect.NoError(t, writeLayer(&layer, func(archive *tar.Writer) error {
		for _, entry := range entries {
			name, content, _ := strings.Cut(entry, "=")
			header := &tar.Header{Typeflag: tar.TypeReg, Name: name, Mode: 0o644, Size: int64(len(content))}
			if name, target, isLink := strings.Cut(entry, ">"); isLink {
				header.Typeflag, header.Name, header.Linkname = tar.TypeSymlink, name, target
			} else if name, isRemoval := strings.CutPrefix(entry, "!"); isRemoval {
				header.Name, header.PAXRecords = name, map[string]string{removedRecord: "1"}
			}
			header.Name = workspaceRoot + "/" + header.Name
			expect.NoError(t, archive.WriteHeader(header))
			_, err := archive.Write([]byte(content))
			expect.NoError(t, err)
		}
		return nil
	}))
	return layer.Bytes()
}

func applyIn(dir string, layer []byte) (failed []string, err error) {
	k := &Keeper{Options: Options{Workspace: dir}}
	applying := k.newApplying(func(string, string) bool { return false })
	defer applying.close()
	err = applying.apply(bytes.NewReader(layer))
	return applying.failed, err
}

func TestALayersFile(t *testing.T) {
	for rule, c := range map[string]struct {
		entries []string
		want    map[string]string
		failed  int
	}{
		"replaces a file":                        {[]string{"d/f=old", "d/f=new"}, map[string]string{"w/d/f": "new"}, 0},
		"replaces a folder":                      {[]string{"d/f=old", "d=new"}, map[string]string{"w/d": "new"}, 0},
		"replaces a link, and not its target":    {[]string{"a=old", "b>a", "b=new"}, map[string]string{"w/a": "old", "w/b": "new"}, 0},
		"is made anew after its folder has gone": {[]string{"d/a=old", "!d", "d/b=new"}, map[string]string{"w/d/b": "new"}, 0},
		"follows no link out of the workspace":   {[]string{"d>..", "d/f=out", "g=in"}, map[string]string{"w/g": "in"}, 1},
	} {
		t.Run(rule, func(t *testing.T) {
			around := t.TempDir()
			expect.NoError(t, os.Mkdir(filepath.Join(around, "w"), 0o700))
			failed, err := applyIn(filepath.Join(around, "w"), layerOf(t, c.entries...))
			expect.NoError(t, err)
			expect.Equal(t, "the failures", len(failed), c.failed)
			files := map[string]string{}
			expect.NoError(t, fs.WalkDir(os.DirFS(around), ".", func(name string, entry fs.DirEntry, err error) error {
				if err == nil && entry.Type().IsRegular() {
					content, _ := os.ReadFile(filepath.Join(around, name))
					files[name] = string(content)
				}
				return err
			}))
			expect.Equal(t, "the files", files, c.want)
		})
	}
}

func TestALayerThatIsCutShortAnywhereIsAnError(t *testing.T) {
	dir, layer := t.TempDir(), layerOf(t, "a=one", "d/b=two")
	for size := range layer {
		if _, err := applyIn(dir, layer[:size]); err == nil {
			t.Fatalf("%d of %d bytes pass for the whole", size, len(layer))
		}
	}
}

func TestFilesOfAnySizeAreWholeOnceALayerIsApplied(t *testing.T) {
	const small = len(chunk{})
	random, sizes := rand.New(rand.NewPCG(1, 2)), []int{0, 1, 1000, small - 1, small, small + 1, 3 * small}
	var entries []string
	want := map[string]string{}
	for i := range 10 * backlog {
		// Names come again, so some files replace one that is still being filled.
		name := fmt.Sprintf("%d/%d", random.IntN(3), random.IntN(2*backlog))
		want[name] = strings.Repeat(strconv.Itoa(i%10), sizes[random.IntN(len(sizes))])
		entries = append(entries, name+"="+want[name])
	}
	dir := t.TempDir()
	failed, err := applyIn(dir, layerOf(t, entries...))
	expect.NoError(t, err)
	expect.Equal(t, "the failures", failed, nil)
	for name, content := range want {
		found, err := os.ReadFile(filepath.Join(dir, name))
		info, statErr := os.Stat(filepath.Join(dir, name))
		expect.NoError(t, errors.Join(err, statErr))
		if string(found) != content || info.Mode() != 0o644 || info.ModTime().Unix() != 0 {
			t.Errorf("%s has %d of %d bytes, the mode %v and the time %v", name, len(found), len(content), info.Mode(), info.ModTime())
		}
	}
}

func TestAFileThatCannotBeFilledIsNamed(t *testing.T) {
	const most = 32 << 10
	dir, layer := t.TempDir(), layerOf(t, "fits=x", "large="+strings.Repeat("x", 10*most), "small="+strings.Repeat("x", most+1))
	var usual unix.Rlimit
	expect.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &usual))
	expect.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: most, Max: usual.Max}))
	failed, err := applyIn(dir, layer)
	expect.NoError(t, errors.Join(err, unix.Setrlimit(unix.RLIMIT_FSIZE, &usual)))
	expect.Equal(t, "the failures", failed, []string{`"` + dir + `/large" (file too large)`, `"` + dir + `/small" (file too large)`})
}
