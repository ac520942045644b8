package scan

import "slices"

// maxReverted bounds the work of Fit, and the list that it returns.
const maxReverted = 200

// Fit returns a snapshot within both limits, in which the paths that have grown the most are
// as an earlier one has them, and names those. It returns nil if that cannot make it fit.
func (s *Snapshot) Fit(earlier *Snapshot, maxBytes int64, maxNodes int) (_ *Snapshot, reverted []string) {
	for len(reverted) < maxReverted {
		measure := entry.bytes
		if s.Bytes() <= maxBytes {
			if s.Nodes() <= maxNodes {
				return s, reverted
			}
			measure = func(e entry) int64 { return int64(1 + e.dir.Nodes()) }
		}
		var path string
		if s, path = s.revertLargest("", earlier, measure); s == nil {
			break
		}
		reverted = append(reverted, path)
	}
	return nil, nil
}

// largestGrowth returns the index of the entry that has grown the most, and by how much.
func (s *Snapshot) largestGrowth(earlier *Snapshot, measure func(entry) int64) (index int, most int64) {
	for i, e := range s.orEmpty().entries {
		old := earlier.find(e.name)
		// Without an earlier state, a git directory could only be dropped, and its repository with it.
		if !e.isKept() || e.dir.orEmpty().isGitDir && old.dir == nil {
			continue
		}
		growth := measure(e)
		if old.isKept() {
			growth -= measure(old)
		}
		if growth > most {
			index, most = i, growth
		}
	}
	return index, most
}

func (s *Snapshot) revertLargest(dir string, earlier *Snapshot, measure func(entry) int64) (*Snapshot, string) {
	i, growth := s.largestGrowth(earlier, measure)
	if growth == 0 {
		return nil, ""
	}
	e, copied := s.entries[i], *s
	old, path := earlier.find(e.name), join(dir, e.name)
	copied.entries = slices.Clone(s.entries)
	// A folder is reverted whole only if no one thing in it stands out, and it is no repository.
	_, inner := e.dir.largestGrowth(old.dir, measure)
	switch {
	case e.dir != nil && !e.dir.isGitDir && (inner > growth/5 || e.dir.rules.present):
		if copied.entries[i].dir, path = e.dir.revertLargest(path, old.dir, measure); path == "" {
			return nil, ""
		}
	case old.isKept():
		copied.entries[i] = old
	default:
		copied.entries = slices.Delete(copied.entries, i, i+1)
	}
	copied.bytes, copied.nodes = 0, 0
	copied.addUp()
	return &copied, path
}
