//go:build e2e

package dashboard

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/test/browser"
	"agentrun.dev/agentrun/test/harness"
)

const (
	wideWindow, wideHeight     = 1280, 800
	narrowWindow, narrowHeight = 360, 640
	escape                     = browser.Escape
	pollInterval               = 100 * time.Millisecond
)

// page is a browser tab on a namespace's dashboard.
type page struct {
	*browser.Dashboard
	t   *testing.T
	ctx context.Context
	ns  *harness.Namespace
	tab browser.Tab
}

func script(text string) v1.AgentRunSpec {
	return v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(text)}
}

func serve(t *testing.T, ns *harness.Namespace, flags ...string) *browser.Dashboard {
	t.Helper()
	dashboard, err := browser.Serve(t.Context(), append(flags, "--namespace", ns.Name)...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(dashboard.Stop)
	return dashboard
}

// open starts a dashboard, and follows its link.
func open(t *testing.T, ns *harness.Namespace, flags ...string) *page {
	t.Helper()
	p := newProfile(t, ns, serve(t, ns, flags...))
	p.navigate(p.Link)
	p.sees("#list h1", "Runs")
	return p
}

// newProfile fails the test on a script's error, and on anything that the security policy had to stop.
func newProfile(t *testing.T, ns *harness.Namespace, dashboard *browser.Dashboard) *page {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), 3*harness.Patience)
	t.Cleanup(cancel)
	p := &page{Dashboard: dashboard, t: t, ctx: ctx, ns: ns}
	var err error
	p.tab, err = shared.NewProfile(ctx, func(text string, fault bool) {
		if t.Log("the browser's console says:", text); fault {
			t.Fail()
		}
	})
	p.check(err)
	t.Cleanup(p.tab.Close)
	p.resize(wideWindow, wideHeight)
	return p
}

func (p *page) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p *page) resize(width, height int) { p.t.Helper(); p.check(p.tab.Resize(p.ctx, width, height)) }

func (p *page) navigate(address string) { p.t.Helper(); p.check(p.tab.Navigate(p.ctx, address)) }

// visit loads an address afresh, as a bookmark does.
func (p *page) visit(path string) { p.t.Helper(); p.navigate(p.Address + path) }

func (p *page) visitRun(nameAndTab string) {
	p.t.Helper()
	p.visit("/runs/" + p.ns.Name + "/" + nameAndTab)
}

func (p *page) press(keys string) {
	p.t.Helper()
	for _, key := range keys {
		p.check(p.tab.Press(p.ctx, string(key)))
	}
}

// shows waits for the icon of a phase, in its colour, within an element.
func (p *page) shows(within string, phase v1.Phase) {
	p.t.Helper()
	look := display.Looks[phase]
	p.holds(visible(within+" .icon."+string(look.Colour), `e.getBBox().width > 0 && e.firstChild.href.baseVal`) + `.includes("#icon-` + string(phase) + `")`)
}

// await returns the first value of an expression that holds.
func await[T any](p *page, want, expression string, holds func(T) bool) (value T) {
	p.t.Helper()
	var failure error
	err := wait.PollUntilContextTimeout(p.ctx, pollInterval, harness.Patience, true, func(ctx context.Context) (bool, error) {
		var encoded string
		if encoded, failure = p.tab.Evaluate(ctx, expression); failure == nil {
			value = *new(T)
			failure = json.Unmarshal([]byte(encoded), &value)
		}
		return failure == nil && holds(value), nil
	})
	if err != nil {
		text, _ := p.tab.Evaluate(p.ctx, "document.body.innerText")
		p.t.Fatalf("want %s, but %s is %+v (%v). The page says:\n%.3000s", want, expression, value, failure, text)
	}
	return value
}

func (p *page) holds(expression string) {
	p.t.Helper()
	await(p, "true", expression, func(value bool) bool { return value })
}

func visible(selector, property string) string {
	return fmt.Sprintf(`[...document.querySelectorAll(%q)].filter(e => e.checkVisibility()).map(e => %s)`, selector, property)
}

// sees waits until the visible elements that a selector matches say all of parts, and returns all that they say.
func (p *page) sees(selector string, parts ...string) string {
	p.t.Helper()
	return strings.Join(await(p, fmt.Sprintf("%q", parts), visible(selector, "e.innerText ?? e.textContent"), func(texts []string) bool {
		return len(texts) > 0 && !slices.ContainsFunc(parts, func(part string) bool { return !strings.Contains(strings.Join(texts, "\n"), part) })
	}), "\n")
}

func (p *page) lacks(selector string) {
	p.t.Helper()
	p.holds(visible(selector, "e") + ".length === 0")
}

// lists waits until exactly these runs are shown within an element, in this order.
func (p *page) lists(within string, names ...string) {
	p.t.Helper()
	await(p, fmt.Sprint(names), visible(within+" [data-run]", "e.dataset.run"), func(shown []string) bool { return slices.Equal(shown, names) })
}

// point waits until the mouse could reach an element, and says where.
func (p *page) point(selector string) (x, y float64) {
	p.t.Helper()
	at := await(p, "a place", fmt.Sprintf(`(e => {
		e.scrollIntoView({block: "nearest"});
		const box = e.getBoundingClientRect(), at = [box.x + box.width / 2, box.y + box.height / 2];
		return e.contains(document.elementFromPoint(...at)) ? at : [];
	})(document.querySelector(%q))`, selector), func(at []float64) bool { return len(at) == 2 })
	return at[0], at[1]
}

func (p *page) click(selector string) {
	p.t.Helper()
	x, y := p.point(selector)
	p.check(p.tab.Click(p.ctx, x, y, 1))
}

// choice is an expression that picks an option of a list, which no browser lets a driver click.
func choice(selector, value string) string {
	return fmt.Sprintf(`(e => (e.value = %q) === e.value && e.dispatchEvent(new Event("input", {bubbles: true})))(document.querySelector(%q))`, value, selector)
}

func (p *page) choose(selector, value string) { p.t.Helper(); p.holds(choice(selector, value)) }

// clickOnChange is an expression that has the page click at a place as soon as a card has left the inbox.
func clickOnChange(x, y float64) string {
	return fmt.Sprintf(`new MutationObserver((_, observer) => {
		observer.disconnect();
		document.elementFromPoint(%f, %f).dispatchEvent(new MouseEvent("click", {bubbles: true, cancelable: true, detail: 1}));
		window.clickedAgain = true;
	}).observe(document.querySelector("#inbox"), {childList: true}) ?? true`, x, y)
}

func (p *page) hover(selector string) {
	p.t.Helper()
	x, y := p.point(selector)
	p.check(p.tab.Click(p.ctx, x, y, 0))
}

// looksRight checks, in both themes and both widths, that nothing sticks out of the window.
func (p *page) looksRight(name string) {
	p.t.Helper()
	for _, size := range [][2]int{{narrowWindow, narrowHeight}, {wideWindow, wideHeight}} {
		width := size[0]
		p.resize(width, size[1])
		for _, theme := range []string{"dark", "light"} {
			p.holds(fmt.Sprintf(`document.documentElement.dataset.theme = %q, true`, theme))
			p.holds(`[...document.querySelectorAll("html, .page, .view")].every(e => e.scrollWidth <= e.clientWidth)`)
			if folder := os.Getenv("AGENTRUN_SCREENSHOTS"); folder != "" {
				picture, err := p.tab.Screenshot(p.ctx)
				p.check(err)
				p.check(os.WriteFile(filepath.Join(folder, fmt.Sprintf("%s-%s-%d.png", name, theme, width)), picture, 0o644))
			}
		}
	}
}
