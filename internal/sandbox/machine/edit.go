package machine

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/secret"
)

func (m Machine) editFile(_ context.Context, args tools.EditFileArgs) (string, error) {
	before, whole, err := m.ReadStart(args.Path, maxRewriteBytes)
	if err != nil {
		return "", err
	}
	if !whole {
		return "", fmt.Errorf("%s is over %d MiB; change it with shell", args.Path, maxRewriteBytes>>20)
	}
	if err := checkEncoding(args.Path, before, args.OldText+args.NewText); err != nil {
		return "", err
	}
	if strings.ContainsRune(before, 0) {
		return "", fmt.Errorf("nothing was written: %s is binary, or in UTF-16; change it with shell", args.Path)
	}
	after, count, err := edit(before, args)
	if err == nil {
		err = m.write(args.Path, before, after)
	}
	if err != nil {
		return "", err
	}
	return fmt.Sprintf("Replaced %d occurrence(s) in %s.", count, args.Path), nil
}

// checkEncoding keeps UTF-8 out of a file that has another encoding. ASCII is the same in both.
func checkEncoding(path, content, text string) error {
	if utf8.ValidString(content) || !strings.ContainsFunc(text, func(r rune) bool { return r > unicode.MaxASCII }) {
		return nil
	}
	return fmt.Errorf("nothing was written: %s is not UTF-8 (perhaps Latin-1), so characters outside ASCII would damage it. "+
		"Match and write only ASCII, or use shell and iconv to change it in its own encoding", path)
}

// edit takes LF and CRLF for the same, and changes no byte outside a match.
func edit(content string, args tools.EditFileArgs) (edited string, count int, err error) {
	plain, old, replacement := withLF(content), withLF(args.OldText), withLF(args.NewText)
	count = strings.Count(plain, old)
	switch {
	case old == "":
		return "", 0, errors.New("old_text is empty; to create a file, use write_file")
	case count == 0 && secret.ContainsMask(old):
		return "", 0, fmt.Errorf("old_text holds %s, which stands for a secret and matches nothing; match the text around it", secret.Mask)
	case count == 0:
		return "", 0, errors.New("old_text is not in the file; read it again, and mind the white space")
	case !args.ReplaceAll && strings.Index(plain, old) != strings.LastIndex(plain, old):
		return "", 0, fmt.Errorf("old_text occurs %d times; include more of the text around it, or set replace_all", max(count, 2))
	case len(content)+count*len(replacement) > 2*maxRewriteBytes:
		return "", 0, errors.New("the result would be too large; make this change with shell")
	}

	var out strings.Builder
	// done counts bytes of content, and lineEnd is where the latest match's line ends.
	done, lineEnd := 0, 0
	var lines string
	for range count {
		gap, rest, _ := strings.Cut(plain, old)
		start := skip(content, done, len(gap))
		if lineEnd <= start {
			lineEnd = endOfLine(content, start)
			lines = strings.ReplaceAll(replacement, "\n", lineEnding(content[:lineEnd]))
		}
		out.WriteString(content[done:start])
		out.WriteString(lines)
		done, plain = skip(content, start, len(old)), rest
	}
	return out.String() + content[done:], count, nil
}

func withLF(text string) string { return strings.ReplaceAll(text, "\r\n", "\n") }

// skip returns the offset n bytes on, where a CRLF counts as one.
func skip(content string, offset, n int) int {
	for range n {
		if strings.HasPrefix(content[offset:], "\r\n") {
			offset++
		}
		offset++
	}
	return offset
}

// endOfLine returns the offset after the next line ending, or the content's length.
func endOfLine(content string, offset int) int {
	if i := strings.IndexByte(content[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(content)
}

// lineEnding returns the last line ending in content, or LF if there is none.
func lineEnding(content string) string {
	if i := strings.LastIndexByte(content, '\n'); i > 0 && content[i-1] == '\r' {
		return "\r\n"
	}
	return "\n"
}
