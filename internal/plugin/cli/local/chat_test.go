//go:build unix

package local

import (
	"fmt"
	"testing"
)

func TestOnlyACommandAtTheStartOfALineIsForTheChat(t *testing.T) {
	for line, want := range map[string]string{
		"&": "&{true }", "&go on": "&{true go on}", "/handoff": "&{true }", "/handoff\t go  on": "&{true go  on}", "/exit": "&{false }",
		"this & that": "<nil>", "/handoffs are nice": "<nil>", "/exit codes are wrong": "<nil>",
	} {
		if got := fmt.Sprint(parse(line)); got != want {
			t.Errorf("%q is %s, want %s", line, got, want)
		}
	}
}

func TestNoCharacterOfACallToApproveIsHidden(t *testing.T) {
	for call, want := range map[string]string{
		`shell {"command":"ls \u003e é"}`:       "shell: ls > é",
		`shell {"command":"ls\rrm x"}`:          `shell: ls\x0drm x`,
		`shell {"command":"ls \u202ex"}`:        `shell: ls \u202ex`,
		`shell {"command":"a","command":"b"}`:   "shell\n  command: a\n  command: b",
		`write_file {"path":"/x","command":""}`: "write_file\n  path: /x\n  command: ",
	} {
		if got := readable(call); got != want {
			t.Errorf("%s is shown as %s", call, got)
		}
	}
}
