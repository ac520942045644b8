package changes_test

import (
	"archive/zip"
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/workspace/changes"
	"agentrun.dev/agentrun/internal/workspace/layout"
	"agentrun.dev/agentrun/internal/workspace/objects"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
)

// stored returns a workspace whose files hold their own paths, and whose link out/up leads to its parent.
func stored(t *testing.T, paths ...string) *changes.Changes {
	store, err := objects.Create(t.TempDir())
	expect.NoError(t, err)
	commit, err := store.Import(t.Context(), "", "", func(in *objects.Import) error {
		for _, path := range paths {
			expect.NoError(t, in.Put(layout.Node{Path: path, Kind: layout.File, Perm: 0o777}, int64(len(path)), strings.NewReader(path)))
		}
		return in.Put(layout.Node{Path: "out/up", Kind: layout.Symlink}, 2, strings.NewReader(".."))
	})
	expect.NoError(t, err)
	var pack bytes.Buffer
	expect.NoError(t, store.Pack(t.Context(), &pack, commit.ID, "", nil))
	files, err := changes.Read(t.Context(), &pb.DownloadResponse_Header{Tree: commit.Tree, Packs: []*pb.CheckpointManifest_Pack{{Size: int64(pack.Len())}}}, &pack)
	expect.NoError(t, err)
	t.Cleanup(func() { expect.NoError(t, files.Close()) })
	return files
}

func filesIn(t *testing.T, folder fs.FS) (paths []string) {
	expect.NoError(t, fs.WalkDir(folder, ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			paths = append(paths, path)
		}
		return err
	}))
	return paths
}

func TestACopyHoldsPlainFilesAndNothingThatCouldAct(t *testing.T) {
	files := stored(t, "out/a", "out/deep/é b", "out/.git/hooks/pre-commit", "out/deep/.GIT./config", "outside")
	selection, err := files.Select(t.Context(), "/workspace/out/")
	expect.NoError(t, err)
	expect.Equal(t, "what is left out", selection.LeftOut, []string{".git", "deep/.GIT.", "up"})

	top := t.TempDir()
	expect.NoError(t, selection.Save(t.Context(), filepath.Join(top, "copy")))
	expect.Equal(t, "the files", filesIn(t, os.DirFS(top)), []string{"copy/a", "copy/deep/é b"})
	info, err := os.Stat(filepath.Join(top, "copy/a"))
	expect.NoError(t, err)
	expect.Equal(t, "the permissions", info.Mode(), 0o755)

	var zipped bytes.Buffer
	expect.NoError(t, selection.Write(t.Context(), &zipped))
	archive, err := zip.NewReader(bytes.NewReader(zipped.Bytes()), int64(zipped.Len()))
	expect.NoError(t, err)
	expect.Equal(t, "the archive", filesIn(t, archive), []string{"a", "deep/é b"})
}

func TestACopyFollowsNoLinkThatIsInItsDestination(t *testing.T) {
	for _, link := range []string{"deep", "a"} {
		selection, err := stored(t, "out/a", "out/deep/b").Select(t.Context(), "out")
		expect.NoError(t, err)
		destination, elsewhere := t.TempDir(), t.TempDir()
		target := map[string]string{"deep": elsewhere, "a": filepath.Join(elsewhere, "a")}[link]
		expect.NoError(t, os.Symlink(target, filepath.Join(destination, link)))
		err = selection.Save(t.Context(), destination)
		expect.Equal(t, "whether a link in a folder's place stops the copy", err != nil, link == "deep")
		expect.Equal(t, "the files elsewhere", filesIn(t, os.DirFS(elsewhere)), nil)
	}
}

func TestAPathThatCannotBeCopiedIsRefusedWithItsCause(t *testing.T) {
	files := stored(t, "out/a", "out/.git/config")
	for path, cause := range map[string]string{
		"../etc": "outside /workspace", "/workspace2/a": "outside /workspace", "ou": "not among", "out/up": "symbolic link", "out/.git": "pull",
	} {
		_, err := files.Select(t.Context(), path)
		expect.Text(t, "the error for "+path, fmt.Sprint(err), cause)
	}
}
