package scan

import "strings"

// Ignored returns the paths that git ignores, none within another.
func (s *Snapshot) Ignored() []string { return s.appendIgnored(nil, "") }

func (s *Snapshot) appendIgnored(paths []string, dir string) []string {
	if s.orEmpty().isGitDir {
		return paths
	}
	for _, e := range s.orEmpty().entries {
		if !e.isKept() {
			paths = append(paths, join(dir, e.name))
		} else if e.dir != nil {
			paths = e.dir.appendIgnored(paths, join(dir, e.name))
		}
	}
	return paths
}

// Keeps reports whether a path is among those that a checkpoint holds.
func (s *Snapshot) Keeps(path string) bool {
	name, rest, deeper := strings.Cut(path, "/")
	e := s.find(name)
	return e.isKept() && (!deeper || e.dir.Keeps(rest))
}
