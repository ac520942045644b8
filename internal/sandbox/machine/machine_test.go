//go:build unix

package machine

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/test/expect"
	ms "agentrun.dev/agentrun/test/modelserver"
)

const token = "hunter2-HUNTER2-hunter2"

func newMachine(t *testing.T) Machine {
	return Machine{Dir: t.TempDir(), Env: []string{"PATH=" + os.Getenv("PATH"), "TOKEN=" + token}, Masker: secret.NewMasker(token)}
}

// call returns the tool's text, or "error: " and its error.
func call(t *testing.T, m Machine, name string, args ms.Args) string {
	result, err := m.Call(t.Context(), name, ms.JSON(args))
	if err != nil {
		return "error: " + err.Error()
	}
	return result.Text
}

func put(t *testing.T, m Machine, name, content string) {
	if err := os.WriteFile(filepath.Join(m.Dir, name), []byte(content), 0o755); err != nil {
		t.Fatal(err)
	}
}

func checkOutput(t *testing.T, got string, want []string) {
	t.Helper()
	if strings.Contains(got, "hunter") || strings.Contains(got, "HUNT") || len(got) > 52<<10 {
		t.Errorf("%d bytes, or a part of the secret: %.200q", len(got), got)
	}
	for _, part := range want {
		if !strings.Contains("^"+got+"$", part) {
			t.Errorf("%q is not in %.300q", part, got)
		}
	}
}

func TestShell(t *testing.T) {
	tests := []struct {
		name string
		args ms.Args
		want []string
	}{
		{"both streams come in order", ms.Args{"command": "echo a; echo b >&2; echo c"}, []string{"^a\nb\nc\n$"}},
		{"a failure keeps its output", ms.Args{"command": "printf no; exit 2"}, []string{"^error: no\n[The command exited with code 2]$"}},
		{"there is no input to wait for", ms.Args{"command": "cat"}, []string{"^$"}},
		{"a background process is not waited for", ms.Args{"command": "sleep 5 & echo started"}, []string{"^started\n$"}},
		{"the time limit stops it", ms.Args{"command": "echo a; sleep 600", "timeout_seconds": 1}, []string{"^error: a\n", "time limit"}},
		{"the time limit has a limit", ms.Args{"command": "true", "timeout_seconds": 9999}, []string{"^error: timeout_seconds"}},
		{"long output keeps its start and end", ms.Args{"command": "seq 200000"}, []string{"^1\n2\n", "left out", "\n200000\n$"}},
		{"no cut leaves half a secret", ms.Args{"command": `yes "$TOKEN" | head -n 9999`}, []string{secret.Mask, "left out"}},
		{"the mask is not taken for a value", ms.Args{"command": "echo '" + secret.Mask + "' >.env"}, []string{"^error: not run", "by its variable"}},
		{"a command that cannot start says so", ms.Args{"command": "a\x00b"}, []string{"^error: the command could not be run"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) { checkOutput(t, call(t, newMachine(t), "shell", tt.args), tt.want) })
	}
}

func TestReadFile(t *testing.T) {
	tests := []struct {
		name, content string
		offset, limit int
		want          []string
	}{
		{name: "lines are numbered", content: "a\r\n\nc", want: []string{"^1\ta\n2\t\n3\tc\n$"}},
		{name: "a range says where to go on", content: "a\nb\nc\n", offset: 2, limit: 1, want: []string{"^2\tb\n[", "offset 3"}},
		{name: "a range that ends with the file does not", content: "a\nb\n", offset: 2, limit: 1, want: []string{"^2\tb\n$"}},
		{name: "a range past the end is an error", content: "a\n", offset: 5, want: []string{"^error: the file has only 1 lines"}},
		{name: "an empty file says so", want: []string{"empty"}},
		{name: "a large file comes in parts", content: strings.Repeat(strings.Repeat("x", 999)+"\n", 999), want: []string{"goes on"}},
		{name: "a long line is cut, after masking", content: strings.Repeat("x", maxLineBytes-9) + token + "\nb", want: []string{"more bytes", "2\tb"}},
		{name: "a binary file is refused", content: "\x7fELF\x00", want: []string{"^error: ", "binary"}},
		{name: "another encoding is made valid", content: "caf\xe9", want: []string{"caf\uFFFD"}},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			m := newMachine(t)
			put(t, m, "f", tt.content)
			checkOutput(t, call(t, m, "read_file", ms.Args{"path": "f", "offset": tt.offset, "limit": tt.limit}), tt.want)
		})
	}
}

func TestFileToolsRefuseWhatIsNoRegularFileWithoutHanging(t *testing.T) {
	m := newMachine(t)
	if err := syscall.Mkfifo(filepath.Join(m.Dir, "fifo"), 0o600); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"fifo", "/dev/zero", ".", ""} {
		checkOutput(t, call(t, m, "read_file", ms.Args{"path": path}), []string{"^error: "})
		checkOutput(t, call(t, m, "write_file", ms.Args{"path": path, "content": "x"}), []string{"^error: "})
		checkOutput(t, call(t, m, "edit_file", ms.Args{"path": path, "old_text": "x", "new_text": "y"}), []string{"^error: "})
	}
}

func TestReadFileCannotReadTheWorkersProcEntries(t *testing.T) {
	if _, err := os.Stat("/proc/self"); err != nil {
		t.Skip("this system has no /proc")
	}
	m := newMachine(t)
	if err := os.Symlink("/proc/self", filepath.Join(m.Dir, "link")); err != nil {
		t.Fatal(err)
	}
	for _, path := range []string{"/proc/self/status", "/proc/thread-self/status", "link/status"} {
		checkOutput(t, call(t, m, "read_file", ms.Args{"path": path}), []string{"^error: ", "is in /proc"})
	}
}

func TestChangingAFile(t *testing.T) {
	replace := func(old, replacement string) ms.Args { return ms.Args{"old_text": old, "new_text": replacement} }
	tests := []struct {
		name, before, tool string
		args               ms.Args
		after, wantErr     string
	}{
		{name: "writing replaces all of it", before: "a long text", tool: "write_file", args: ms.Args{"content": "b\r\n"}, after: "b\r\n"},
		{name: "the mask is not written over a value", before: token, tool: "write_file", args: ms.Args{"content": secret.Mask}, wantErr: "nothing was written"},
		{name: "a mask that was there may stay", before: secret.Mask, tool: "write_file", args: ms.Args{"content": secret.Mask + "!"}, after: secret.Mask + "!"},
		{name: "an edit replaces one match", before: "a b c", tool: "edit_file", args: replace("b", "x"), after: "a x c"},
		{name: "an edit beside a secret keeps it", before: "a=" + token, tool: "edit_file", args: replace("a=", "b="), after: "b=" + token},
		{name: "an edit cannot write the mask", before: "a", tool: "edit_file", args: replace("a", secret.Mask), wantErr: "nothing was written"},
		{name: "an edit cannot match the mask", before: token, tool: "edit_file", args: replace(secret.Mask, "x"), wantErr: "stands for a secret"},
		{name: "two matches are refused", before: "a a", tool: "edit_file", args: replace("a", "x"), wantErr: "2 times"},
		{name: "so are two that overlap", before: "aaa", tool: "edit_file", args: replace("aa", "x"), wantErr: "2 times"},
		{name: "no match is refused", before: "a", tool: "edit_file", args: replace("b", "x"), wantErr: "not in the file"},
		{name: "an empty match is refused", before: "a", tool: "edit_file", args: replace("", "x"), wantErr: "empty"},
		{name: "CRLF is kept", before: "a\r\nb\r\nc", tool: "edit_file", args: replace("b\nc", "x\ny"), after: "a\r\nx\r\ny"},
		{name: "LF is kept", before: "a\nb\n", tool: "edit_file", args: replace("a\r\nb", "x\r\ny"), after: "x\ny\n"},
		{name: "each line keeps its own ending", before: "a\r\na\n", tool: "edit_file", args: ms.Args{"old_text": "a", "new_text": "x\ny", "replace_all": true}, after: "x\r\ny\r\nx\ny\n"},
		{name: "other bytes are kept", before: "\uFEFFa\xe9", tool: "edit_file", args: replace("a", "x"), after: "\uFEFFx\xe9"},
		{name: "UTF-8 is not put into Latin-1", before: "caf\xe9 a", tool: "edit_file", args: replace(" a", " é"), wantErr: "not UTF-8"},
		{name: "a match in Latin-1 names the cause", before: "caf\xe9", tool: "edit_file", args: replace("caf\uFFFD", "x"), wantErr: "not UTF-8"},
		{name: "Latin-1 is not written back as it was read", before: "caf\xe9", tool: "write_file", args: ms.Args{"content": "caf\uFFFD!"}, wantErr: "not UTF-8"},
		{name: "UTF-16 is refused", before: "a\x00b\x00", tool: "edit_file", args: replace("a", "xy"), wantErr: "UTF-16"},
		{name: "a huge file is refused", before: "a" + strings.Repeat("x", maxRewriteBytes), tool: "edit_file", args: replace("a", "b"), wantErr: "8 MiB"},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			m := newMachine(t)
			put(t, m, "f", tt.before)
			tt.args["path"] = "f"
			got := call(t, m, tt.tool, tt.args)
			if tt.wantErr != "" {
				tt.after = tt.before
				checkOutput(t, got, []string{"^error: ", tt.wantErr})
			}
			content, readErr := os.ReadFile(filepath.Join(m.Dir, "f"))
			info, statErr := os.Stat(filepath.Join(m.Dir, "f"))
			if err := errors.Join(readErr, statErr); err != nil || string(content) != tt.after || info.Mode()&0o100 == 0 {
				t.Errorf("after %q the file holds %.99q, or lost its mode: %v", got, content, err)
			}
		})
	}
}

func TestWriteFileMakesFolders(t *testing.T) {
	m := newMachine(t)
	call(t, m, "write_file", ms.Args{"path": "a/b/c", "content": "x"})
	checkOutput(t, call(t, m, "read_file", ms.Args{"path": filepath.Join(m.Dir, "a/b/c")}), []string{"^1\tx\n$"})
}

func FuzzEditIsAReplacementButForLineEndings(f *testing.F) {
	f.Add("a\r\nb\nc\r\n", "b\nc", "x\ny")
	f.Add("\r\n\r\n", "\n", "")
	f.Add("a\r\r\nb", "\r", "\n")
	f.Fuzz(func(t *testing.T, content, old, replacement string) {
		got, _, err := edit(content, tools.EditFileArgs{OldText: old, NewText: replacement, ReplaceAll: true})
		want := strings.ReplaceAll(withLF(content), withLF(old), withLF(replacement))
		if err == nil && strings.ReplaceAll(got, "\r", "") != strings.ReplaceAll(want, "\r", "") {
			t.Errorf("got %q, want %q", got, want)
		}
	})
}

func FuzzARangeDoesNotDependOnHowTheFileIsSplit(f *testing.F) {
	f.Add("a\r\nb\n\nc", uint(2), uint8(1), uint8(2))
	f.Fuzz(func(t *testing.T, content string, split uint, first, limit uint8) {
		read := func(pieces ...string) string {
			lines := &lineRange{first: int(first) + 1, limit: int(limit) + 1}
			for _, piece := range pieces {
				_, _ = lines.Write([]byte(piece))
			}
			text, _ := lines.finish()
			return text
		}
		split %= uint(len(content) + 1)
		if whole, parts := read(content), read(content[:split], content[split:]); whole != parts {
			t.Errorf("%q in one piece, and %q in two", whole, parts)
		}
	})
}

func TestAFailureOutsideTheWorkspaceSaysWhereThatIs(t *testing.T) {
	m := newMachine(t)
	hint := "outside the workspace, " + m.Dir
	expect.Text(t, "the error", call(t, m, tools.ReadFile, ms.Args{"path": t.TempDir() + "/made-up"}), hint)
	expect.NoText(t, "the error", call(t, m, tools.ReadFile, ms.Args{"path": "missing"}), hint)
}
