package objects

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// repositoryPack matches only packs of SHA-1 objects, which is what a Store holds.
var repositoryPack = regexp.MustCompile(`(^|/)\.git/(modules/.+/)?objects/pack/pack-[0-9a-f]{40}\.pack$`)

// Nested is a repository's own pack, and its index, as the ids of two stored files.
type Nested = *pb.CheckpointManifest_Nested

func packName(nested Nested) string { return "pack-" + nested.GetPack() }

// FindNested returns the repositories' packs among entries.
func FindNested(entries []Entry) (found []Nested) {
	indexes := map[string]string{}
	for _, entry := range entries {
		if name, isIndex := strings.CutSuffix(entry.Path, ".idx"); isIndex {
			indexes[name+".pack"] = entry.ID
		}
	}
	for _, entry := range entries {
		if index := indexes[entry.Path]; index != "" && repositoryPack.MatchString(entry.Path) {
			found = append(found, &pb.CheckpointManifest_Nested{Pack: entry.ID, Index: index})
		}
	}
	return found
}

// Adopt adds the objects of nested packs. Unless their indexes are trusted, each of them is hashed, which
// takes as long as it did in the clone: a false index could pass other content off under a file's id.
func (s *Store) Adopt(ctx context.Context, packs []Nested, trusted bool) error {
	for _, nested := range packs {
		if err := s.adopt(ctx, nested, trusted); err != nil {
			return err
		}
	}
	return nil
}

func (s *Store) adopt(ctx context.Context, nested Nested, trusted bool) error {
	// Ids become git's arguments and files' names, so nothing else may pass for one.
	if !gitcmd.IsID(nested.GetPack()) || !gitcmd.IsID(nested.GetIndex()) {
		return errors.New("it names a nested pack by no valid id")
	}
	name := filepath.Join("objects", "pack", packName(nested))
	if _, err := os.Stat(filepath.Join(s.git.Dir, name+".idx")); err == nil {
		return nil
	}
	if err := s.copyOut(ctx, nested.GetPack(), name+".pack"); err != nil {
		return err
	}
	if trusted {
		return s.copyOut(ctx, nested.GetIndex(), name+".idx")
	}
	return s.git.Run(ctx, nil, nil, "index-pack", name+".pack")
}

// copyOut names the file only once it is whole, since git looks at every index that it finds.
func (s *Store) copyOut(ctx context.Context, id, name string) error {
	file, err := os.CreateTemp(s.git.Dir, "tmp")
	if err != nil {
		return err
	}
	defer os.Remove(file.Name())
	if err := errors.Join(s.git.Run(ctx, nil, file, "cat-file", "blob", id), file.Close()); err != nil {
		return err
	}
	return os.Rename(file.Name(), filepath.Join(s.git.Dir, name))
}
