package dashboard

import (
	"cmp"
	"fmt"
	"html/template"
)

type layout struct {
	content
	Context, Namespace string
	// Waiting counts the runs that need a person.
	Waiting int
	Lost    error
}

// lost returns why the cluster is out of reach, if it is.
func (v *visit) lost() error {
	return cmp.Or(v.Board.Lost(), v.probe.check(v.ctx, v.Cluster, cmp.Or(v.Namespace, "default")))
}

// surround puts what every page has around one page's content.
func (v *visit) surround(c content, lost error) (title string, whole template.HTML) {
	waiting := v.Board.Waiting()
	if title = c.Title + " · agentrun"; waiting > 0 {
		title = fmt.Sprintf("(%d) %s", waiting, title)
	}
	return title, render("layout", layout{c, v.Context, v.Namespace, waiting, lost})
}
