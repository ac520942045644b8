package dashboard

import (
	"fmt"
	"net/url"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/types"

	v1 "agentrun.dev/agentrun/api/v1"
)

// filter is the list's query, apart from the phase.
type filter struct {
	Search, Namespace, Parent string
	// Children are otherwise listed only under a parent or by a search.
	Children bool
	// Problem says what is wrong with Search.
	Problem error

	words  []string
	labels labels.Selector
	// searched holds whether a run has the words, since its name and prompt never change.
	searched map[types.UID]bool
}

func parseFilter(query url.Values) filter {
	f := filter{
		Search: query.Get("q"), Namespace: query.Get("namespace"), Parent: query.Get("parent"), Children: query.Has("children"),
		labels: labels.Everything(), searched: map[types.UID]bool{},
	}
	for word := range strings.FieldsSeq(f.Search) {
		if !strings.Contains(word, "=") {
			f.words = append(f.words, fold(word))
		} else if requirements, err := labels.ParseToRequirements(word); err != nil {
			f.Problem = fmt.Errorf("%s is no label selector: %w", word, err)
		} else {
			f.labels = f.labels.Add(requirements...)
		}
	}
	return f
}

// matches needs to know whether the run is listed under another.
func (f filter) matches(run *v1.AgentRun, hasParent bool) bool {
	searching := len(f.words) > 0 || !f.labels.Empty()
	switch {
	case f.Problem != nil, f.Namespace != "" && run.Namespace != f.Namespace, f.Parent != "" && run.Spec.Parent != f.Parent:
		return false
	case !searching:
		return !hasParent || f.Children || f.Parent != ""
	}
	return f.labels.Matches(labels.Set(run.Labels)) && (len(f.words) == 0 || f.hasWords(run))
}

func (f filter) hasWords(run *v1.AgentRun) bool {
	found, known := f.searched[run.UID]
	if !known {
		text := run.Name + " " + fold(run.Spec.Prompt)
		found = !slices.ContainsFunc(f.words, func(word string) bool { return !strings.Contains(text, word) })
		f.searched[run.UID] = found
	}
	return found
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }
