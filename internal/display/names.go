package display

import (
	"slices"
	"strings"
)

const (
	// labelWidth is the most characters of a label.
	labelWidth = 24
	// labelHead is how much of its start a shortened label keeps.
	labelHead = 8
)

// Labels shortens the names of one parent's children, by name. Each keeps the place
// where it differs from the sibling that is most like it. Names are ASCII.
func Labels(parent string, names []string) map[string]string {
	names = slices.Sorted(slices.Values(names))
	labels := make(map[string]string, len(names))
	for i, name := range names {
		differs := 0
		for _, neighbour := range names[max(i-1, 0):min(i+2, len(names))] {
			if neighbour != name {
				differs = max(differs, commonStart(name, neighbour))
			}
		}
		own := strings.TrimPrefix(name, parent+"-")
		labels[name] = shortenAround(own, differs-(len(name)-len(own)))
	}
	return labels
}

func commonStart(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}

func shortenAround(name string, at int) string {
	const window = labelWidth - labelHead - 2
	switch start := at - window/2; {
	case len(name) <= labelWidth:
		return name
	case start <= labelHead:
		return name[:labelWidth-1] + "…"
	case start+window >= len(name)-1:
		return name[:labelHead] + "…" + name[len(name)-window-1:]
	default:
		return name[:labelHead] + "…" + name[start:start+window] + "…"
	}
}
