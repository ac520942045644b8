package dashboard

import (
	"html/template"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/duration"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/dashboard/markdown"
	"agentrun.dev/agentrun/internal/system/plaintext"
)

// maxTextBytes is how much of one text a page shows.
const maxTextBytes = 256 << 10

// timeLayout has the date, since a run may last for days.
const timeLayout = "Jan 2 15:04:05"

// Parsed late, since every verb of the plugin would pay for it.
var templates = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"look":      display.LookOf,
		"line":      display.Line,
		"markdown":  func(text string) template.HTML { return markdown.Render(shorten(text)) },
		"text":      func(text string) string { return strings.TrimRight(plaintext.Printable(shorten(text)), "\n") },
		"code":      code,
		"symbol":    symbol,
		"model":     modelName,
		"lines":     strings.Lines,
		"hasPrefix": strings.HasPrefix,
		"clock":     func(at time.Time) string { return at.Local().Format(timeLayout) },
		"date":      func(at time.Time) string { return at.Local().Format(time.DateTime) },
		"span":      duration.HumanDuration,
		"path":      RunPath,
	}).ParseFS(files, "templates/*.html"))
})

func shorten(text string) string {
	if len(text) <= maxTextBytes {
		return text
	}
	return plaintext.Shorten(text, maxTextBytes) + "\n(kubectl agentrun logs shows all of it)"
}

// symbol names the drawing of a look's icon. The icon itself will not do, since Firefox finds no id that a link has had to escape.
func symbol(look display.Look) v1.Phase {
	return phases[slices.IndexFunc(phases, func(phase v1.Phase) bool { return display.Looks[phase].Icon == look.Icon })]
}

// code shows every character of a text, and marks those that it has to spell out.
func code(text string) template.HTML {
	var out strings.Builder
	plaintext.EachExact(shorten(text), func(part string, spelled bool) {
		if part = template.HTMLEscapeString(part); spelled {
			part = "<mark>" + part + "</mark>"
		}
		out.WriteString(part)
	})
	return template.HTML(out.String())
}

func render[Data any](name string, data Data) template.HTML {
	var out strings.Builder
	if err := templates().ExecuteTemplate(&out, name, data); err != nil {
		return template.HTML(`<p class="problem" role="alert">` + template.HTMLEscapeString(err.Error()) + "</p>")
	}
	return template.HTML(out.String())
}

// RunPath is the address of a run's page.
func RunPath(namespace, name string) string {
	return "/runs/" + url.PathEscape(namespace) + "/" + url.PathEscape(name)
}
