package dashboard

import (
	"net/url"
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

	terms []term
	// searched holds which terms a run's name and prompt have, since those never change.
	searched map[types.UID][]bool
}

// term is one word of a search. One such as retries=3 may be in a prompt, or select a label.
type term struct {
	word   string
	labels labels.Selector
}

func parseFilter(query url.Values) filter {
	f := filter{
		Search: query.Get("q"), Namespace: query.Get("namespace"), Parent: query.Get("parent"), Children: query.Has("children"),
		searched: map[types.UID][]bool{},
	}
	for word := range strings.FieldsSeq(f.Search) {
		selector, err := labels.Parse(word)
		if err != nil || !strings.Contains(word, "=") {
			selector = labels.Nothing()
		}
		f.terms = append(f.terms, term{fold(word), selector})
	}
	return f
}

// matches needs to know whether the run is listed under another.
func (f filter) matches(run *v1.AgentRun, hasParent bool) bool {
	switch {
	case f.Namespace != "" && run.Namespace != f.Namespace, f.Parent != "" && run.Spec.Parent != f.Parent:
		return false
	case len(f.terms) == 0:
		return !hasParent || f.Children || f.Parent != ""
	}
	for i, inText := range f.search(run) {
		if !inText && !f.terms[i].labels.Matches(labels.Set(run.Labels)) {
			return false
		}
	}
	return true
}

func (f filter) search(run *v1.AgentRun) []bool {
	if f.searched[run.UID] == nil {
		text := run.Name + " " + fold(run.Spec.Prompt)
		for _, term := range f.terms {
			f.searched[run.UID] = append(f.searched[run.UID], strings.Contains(text, term.word))
		}
	}
	return f.searched[run.UID]
}

func fold(text string) string { return strings.ToLower(norm.NFC.String(text)) }
