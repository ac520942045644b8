package transcript_test

import (
	"testing"

	"agentrun.dev/agentrun/internal/protocol/transcript"
)

func TestACallIsShownAsItWillRun(t *testing.T) {
	for name, tt := range map[string]struct{ call, want string }{
		"a script has its lines":             {`shell {"command":"ls\nrm -r x","timeout":5}`, "shell\n  command:\n    ls\n    rm -r x\n  timeout: 5"},
		"an edit is a diff":                  {`edit {"old_text":"a\nb\nc","new_text":"a\nB\nc","path":"p"}`, "edit\n  change:\n     a\n    -b\n    +B\n     c\n  path: p"},
		"a repeated argument shows twice":    {`shell {"command":"ls","command":"rm"}`, "shell\n  command: ls\n  command: rm"},
		"hidden characters are spelled out":  {`shell {"command":"a\r\u001b[0m\u200bb"}`, "shell\n  command: " + `a\x0d\x1b[0m\u200bb`},
		"a name cannot begin a line":         {`x {"a\n  b":null}`, "x\n  " + `a\n  b: null`},
		"malformed JSON is shown as it is":   {`x {"a":1} {"b"`, "x\n  arguments: {\"a\":1} {\"b\""},
		"a call may have no argument at all": {`x`, "x"},
	} {
		if got := transcript.ParseApproval(tt.call).String(); got != tt.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, tt.want)
		}
	}
}
