package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/test/expect"
)

func TestFinishTakesItsOutputFromAFileOrStandardInput(t *testing.T) {
	file := filepath.Join(t.TempDir(), "out.json")
	expect.NoError(t, os.WriteFile(file, []byte("\uFEFF{\"n\": 1}\r\n"), 0o600))
	for _, tt := range []struct {
		args []string
		want string
	}{
		{[]string{"--output", file, "done"}, `{"n":1} [done] <nil>`},
		{[]string{"done", "--output=" + file}, `{"n":1} [done] <nil>`},
		{[]string{"--output", "-", "done"}, `[2] [done] <nil>`},
		{[]string{"--", "--output"}, ` [-- --output] <nil>`},
		{[]string{"done", "--output"}, "needs a file"},
		{[]string{"--output", os.DevNull, "done"}, "not JSON"},
	} {
		cmd := &cobra.Command{}
		cmd.SetIn(strings.NewReader("[ 2 ]"))
		output, rest, err := takeOutput(cmd, tt.args)
		expect.Text(t, fmt.Sprint("the outcome of ", tt.args), fmt.Sprintf("%s %v %v", []byte(output), rest, err), tt.want)
	}
}
