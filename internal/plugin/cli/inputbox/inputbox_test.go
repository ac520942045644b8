package inputbox

import (
	"strings"
	"testing"

	tea "charm.land/bubbletea/v2"
)

func TestAPasteKeepsItsLinesAndTabs(t *testing.T) {
	box := New()
	box.Update(tea.WindowSizeMsg{Width: 80})
	for _, paste := range []string{"Apply ", "a:\r\n\tb\r", " and ", "c\nd\n"} {
		box.Update(tea.PasteMsg{Content: paste})
	}
	const want = "Apply a:\n\tb\n and c\nd"
	if got := box.Text(); got != want || !strings.Contains(box.Line(), "Apply [paste 1, to line 2] and [paste 2, to line 2]") {
		t.Errorf("got %q, shown as %q", got, box.Line())
	}
	if box.Set(box.Text()); box.Text() != want {
		t.Errorf("a text that is given back is %q", box.Text())
	}
	if box.Set(""); box.Text() != "" {
		t.Errorf("an emptied box holds %q", box.Text())
	}
}
