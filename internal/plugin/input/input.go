// Package input reads the text that a person gives a verb, however it was saved.
package input

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// Stdin stands for standard input, as an argument or as a file's name.
const Stdin = "-"

// maxFileBytes is the most that can shrink to a text within the limit: UTF-16 with CRLF.
const maxFileBytes = 4*workerenv.MaxTextBytes + 2

var (
	errTooLong  = fmt.Errorf("it is longer than %d KiB: put the bulk in the repository, and refer to it", workerenv.MaxTextBytes>>10)
	errNotText  = errors.New("it is not text in UTF-8, or in UTF-16 with a byte order mark: save it as UTF-8")
	lineEndings = strings.NewReplacer("\r\n", "\n", "\r", "\n")
)

// Text returns the text of the one argument, else of the file, else of what is
// piped in. With none of them it is empty.
func Text(args []string, file string, stdin io.Reader) (string, error) {
	switch {
	case len(args) > 0 && file != "":
		return "", errors.New("give the text as an argument or in a file, not both")
	case len(args) > 0 && args[0] != Stdin:
		text, err := Read(strings.NewReader(args[0]))
		return text, about("the text", err)
	case file != "":
		return File(file, stdin)
	case len(args) > 0 || Piped(stdin):
		return File(Stdin, stdin)
	}
	return "", nil
}

// File returns the text of a file.
func File(name string, stdin io.Reader) (string, error) {
	if name == Stdin {
		text, err := Read(stdin)
		return text, about("standard input", err)
	}
	file, err := os.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	text, err := Read(file)
	return text, about(name, err)
}

func about(source string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("reading %s: %w", source, err)
}

// Read returns text in UTF-8, with plain line breaks and no white space around it.
func Read(from io.Reader) (string, error) {
	limited := &io.LimitedReader{R: from, N: maxFileBytes + 1}
	decoded, err := io.ReadAll(transform.NewReader(limited, unicode.BOMOverride(transform.Nop)))
	if err != nil {
		return "", err
	}
	text := strings.TrimSpace(lineEndings.Replace(string(decoded)))
	switch {
	case limited.N == 0, len(text) > workerenv.MaxTextBytes:
		return "", errTooLong
	case !utf8.ValidString(text), strings.ContainsRune(text, 0):
		return "", errNotText
	}
	return text, nil
}

// Piped reports whether a pipe or a file feeds standard input.
func Piped(stdin io.Reader) bool {
	file, ok := stdin.(*os.File)
	if !ok {
		return stdin != nil
	}
	info, err := file.Stat()
	return err == nil && (info.Mode().IsRegular() || info.Mode()&os.ModeNamedPipe != 0)
}
