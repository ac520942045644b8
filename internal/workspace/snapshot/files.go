package snapshot

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"agentrun.dev/agentrun/internal/secret/credentialfile"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
)

// commitFiles makes two commits on top of HEAD, as git stash does: the index, and the files.
func (s *Snapshot) commitFiles(ctx context.Context) error {
	changed, err := s.readStatus(ctx)
	if err != nil {
		return err
	}
	staged, stagedErr := s.git.Output(ctx, "", "write-tree")
	if _, err := s.git.Output(ctx, gitcmd.Terminated(changed), "update-index", "--add", "--remove", "--replace", "-z", "--stdin"); err != nil {
		return err
	}
	files, err := s.git.Output(ctx, "", "write-tree")
	if err != nil {
		return err
	}
	if stagedErr != nil {
		staged = files
		s.Notes = append(s.Notes, "The checkout has unresolved conflicts. The files go as they are on disk, without the merge or rebase in progress.")
	}
	now := fmt.Sprintf("@%d +0000", time.Now().Unix())
	if s.IndexCommit, err = s.git.CommitTree(ctx, staged, s.HeadCommit, "Staged at the handoff", now); err != nil {
		return err
	}
	s.FilesCommit, err = s.git.CommitTree(ctx, files, s.IndexCommit, FilesMessage, now)
	return err
}

// fieldsBeforePath says, for each kind of line of git status, how many fields precede the path.
var fieldsBeforePath = map[byte]int{'1': 8, 'u': 10, '?': 1, '!': 1}

// readStatus sorts the checkout's paths, and returns those to be read from disk.
func (s *Snapshot) readStatus(ctx context.Context) (toRead []string, err error) {
	lines, err := s.git.Records(ctx, "status", "--porcelain=v2", "-z", "--no-renames", "--untracked-files=all", "--ignored=matching", "--ignore-submodules=none")
	if err != nil {
		return nil, err
	}
	for _, line := range lines {
		before, known := fieldsBeforePath[line[0]]
		fields := strings.SplitN(line, " ", before+1)
		if !known || len(fields) <= before {
			continue
		}
		switch path := fields[before]; {
		case line[0] == '!':
			s.LeftOut.Ignored = append(s.LeftOut.Ignored, path)
			s.learnSecrets(path)
		case line[0] == '?' && strings.HasSuffix(path, "/"):
			s.LeftOut.Repositories = append(s.LeftOut.Repositories, path)
		case line[0] == '?' && s.isCredential(path):
			s.LeftOut.Credentials = append(s.LeftOut.Credentials, path)
		case line[0] != '?' && fields[2][0] == 'S' && fields[2][2:] != "..":
			s.LeftOut.Repositories = append(s.LeftOut.Repositories, path+"/")
		case line[0] == '1' && fields[1][1] == '.':
			// Only staged. After git rm --cached, the file on disk has a line of its own.
			s.ChangedFiles = append(s.ChangedFiles, path)
		default:
			s.ChangedFiles, toRead = append(s.ChangedFiles, path), append(toRead, path)
		}
	}
	slices.Sort(s.ChangedFiles)
	s.ChangedFiles = slices.Compact(s.ChangedFiles)
	return toRead, nil
}

func (s *Snapshot) isCredential(path string) bool {
	looksSecret, values := credentialfile.Inspect(s.git.Dir, path)
	s.Secrets = append(s.Secrets, values...)
	return looksSecret
}

// learnSecrets reads an ignored credential file, or those directly in an ignored
// folder. They stay behind anyway, but the conversation may quote them.
func (s *Snapshot) learnSecrets(path string) {
	paths := []string{path}
	if strings.HasSuffix(path, "/") {
		// A folder that cannot be listed could not be read by an agent either.
		entries, _ := os.ReadDir(filepath.Join(s.git.Dir, path))
		for _, entry := range entries {
			paths = append(paths, path+entry.Name())
		}
	}
	for _, path := range paths {
		if credentialfile.ByName(path) {
			s.isCredential(path)
		}
	}
}

// Largest returns the changed files that take the most room, largest first.
func (s *Snapshot) Largest(count int) []string {
	sizes := map[string]int64{}
	for _, path := range s.ChangedFiles {
		if info, err := os.Lstat(filepath.Join(s.git.Dir, path)); err == nil {
			sizes[path] = info.Size()
		}
	}
	paths := slices.SortedStableFunc(slices.Values(s.ChangedFiles), func(a, b string) int { return cmp.Compare(sizes[b], sizes[a]) })
	return paths[:min(count, len(paths))]
}
