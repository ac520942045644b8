package gitproxy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxShownCommits keeps a request short enough to read.
const maxShownCommits = 20

// describe says what an update does. Its ids are worked out from the commits'
// contents, so an agent cannot show one commit and push another.
func (h history) describe(url string, update *pb.Push_Update) string {
	text := fmt.Sprintf("push %s to %s: ", strings.TrimPrefix(update.GetName(), heads), url)
	if isZero(update.GetNew()) {
		return text + "DELETES it, now at " + short(update.GetOld())
	}
	sent, bases := h.walk(update.GetNew())
	switch {
	case isZero(update.GetOld()):
		text += "creates it at " + short(update.GetNew())
	case slices.Contains(bases, update.GetOld()):
		text += fmt.Sprintf("advances it from %s to %s", short(update.GetOld()), short(update.GetNew()))
	default:
		text += fmt.Sprintf("moves it from %s to %s, which MAY DISCARD commits", short(update.GetOld()), short(update.GetNew()))
	}
	for _, id := range sent[:min(len(sent), maxShownCommits)] {
		_, message, _ := strings.Cut(string(h[id].data), "\n\n")
		subject, _, _ := strings.Cut(message, "\n")
		// Quoting spells out what could hide text or pass for another line.
		text += fmt.Sprintf("\n  %s %s", short(id), strconv.Quote(fmt.Sprintf("%.72s", subject)))
	}
	if len(sent) > maxShownCommits {
		text += fmt.Sprintf("\n  and %d more", len(sent)-maxShownCommits)
	}
	bases = slices.DeleteFunc(bases, func(id string) bool { return id == update.GetOld() })
	if len(bases) > 0 {
		text += fmt.Sprintf("\n  with all that leads to %s, which is not shown", short(bases[0]))
	}
	if len(bases) > 1 {
		text += fmt.Sprintf(", and to %d more commits", len(bases)-1)
	}
	return text
}

// walk returns the objects that lead to tip and are in the history, newest first, and the others that they build on.
func (h history) walk(tip string) (sent, bases []string) {
	seen := map[string]bool{tip: true}
	for queue := []string{tip}; len(queue) > 0; queue = queue[1:] {
		id := queue[0]
		entry, found := h[id]
		if !found {
			bases = append(bases, id)
			continue
		}
		sent = append(sent, id)
		for _, parent := range entry.parents() {
			if !seen[parent] {
				queue, seen[parent] = append(queue, parent), true
			}
		}
	}
	return sent, bases
}

// parents reads only the lines that git does: those right after a commit's tree, or a tag's first.
func (o object) parents() (ids []string) {
	lines, field := strings.Split(string(o.data), "\n"), "parent "
	if o.kind == kindTag {
		lines, field = lines[:1], "object "
	} else {
		lines = lines[1:]
	}
	for _, line := range lines {
		id, found := strings.CutPrefix(strings.ToLower(line), field)
		if !found || strings.Trim(id, "0123456789abcdef") != "" {
			break
		}
		ids = append(ids, id)
	}
	return ids
}

func short(id string) string { return id[:min(len(id), 12)] }
