// Package diff reads what git diff prints, and keeps as much of it as a page can show.
package diff

import (
	"bufio"
	"cmp"
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const (
	maxFiles = 500
	// maxFileLines keeps one generated file from crowding out the others.
	maxFileLines = 1000
	maxLines     = 5000
	maxLineBytes = 4096
)

var hunkHeader = regexp.MustCompile(`^@@ -(\d+)\S* \+(\d+)`)

const linkNote = "symbolic link"

// modeNotes put git's remarks on a file's mode into words.
var modeNotes = map[string]string{
	"new file mode 100644": "new file", "new file mode 100755": "new executable file", "new file mode 120000": "new " + linkNote,
	"deleted file mode 100644": "deleted file", "deleted file mode 100755": "deleted file", "deleted file mode 120000": "deleted " + linkNote,
	"new mode 100644": "no longer executable", "new mode 100755": "now executable",
}

// Diff counts every change, and holds the first ones.
type Diff struct {
	Count
	Files []*File
	// MoreFiles counts those that are left out.
	MoreFiles int
}

// Count is a number of lines.
type Count struct{ Added, Removed int }

// File is one file's changes.
type File struct {
	Count
	Name string
	// Notes are git's remarks, such as that the file is new or binary.
	Notes []string
	Lines []Line
	// MoreLines counts those that are left out.
	MoreLines int
}

// Line has the numbers of the sides that it is on. A hunk's header is on neither.
type Line struct {
	Old, New int
	Text     string
}

// Read reads a diff to its end.
func Read(from io.Reader) (*Diff, error) {
	p, lines := parser{}, bufio.NewReaderSize(from, maxLineBytes)
	for {
		// ReadLine would drop a carriage return, which may be all that has changed.
		start, err := lines.ReadSlice('\n')
		text := strings.TrimSuffix(string(start), "\n")
		if errors.Is(err, bufio.ErrBufferFull) {
			text += " […]"
		}
		for errors.Is(err, bufio.ErrBufferFull) {
			_, err = lines.ReadSlice('\n')
		}
		p.add(text)
		if errors.Is(err, io.EOF) {
			return &p.Diff, nil
		} else if err != nil {
			return nil, err
		}
	}
}

type parser struct {
	Diff
	file *File
	// next holds the numbers of the next line, once a hunk has begun.
	next *Line
	kept int
}

func (p *parser) add(text string) {
	if names, ok := strings.CutPrefix(text, "diff --git "); ok {
		p.file, p.next = &File{Name: newName(names)}, nil
		if len(p.Files) < maxFiles {
			p.Files = append(p.Files, p.file)
		} else {
			p.MoreFiles++
		}
		return
	}
	switch hunk := hunkHeader.FindStringSubmatch(text); {
	case p.file == nil || text == "":
	case hunk != nil:
		p.next = &Line{}
		p.next.Old, _ = strconv.Atoi(hunk[1])
		p.next.New, _ = strconv.Atoi(hunk[2])
		p.keep(Line{Text: text})
	case p.next != nil:
		p.addLine(text)
	default:
		p.addHeader(text)
	}
}

func (p *parser) addHeader(text string) {
	switch word, _, _ := strings.Cut(text, " "); {
	case strings.HasPrefix(text, "rename to "):
		p.file.Name = unquote(strings.TrimPrefix(text, "rename to "))
	case word == "Binary":
		p.file.Notes = append(p.file.Notes, "binary")
	case word == "index" && strings.HasSuffix(text, " 120000"):
		p.file.Notes = append(p.file.Notes, linkNote)
	case word == "new", word == "deleted", word == "rename":
		p.file.Notes = append(p.file.Notes, cmp.Or(modeNotes[text], text))
	}
}

func (p *parser) addLine(text string) {
	line := Line{Text: text}
	if text[0] == ' ' || text[0] == '-' {
		line.Old, p.next.Old = p.next.Old, p.next.Old+1
	}
	if text[0] == ' ' || text[0] == '+' {
		line.New, p.next.New = p.next.New, p.next.New+1
	}
	switch text[0] {
	case '+':
		p.Added, p.file.Added = p.Added+1, p.file.Added+1
	case '-':
		p.Removed, p.file.Removed = p.Removed+1, p.file.Removed+1
	}
	p.keep(line)
}

func (p *parser) keep(line Line) {
	if p.file.MoreLines > 0 || p.MoreFiles > 0 || len(p.file.Lines) == maxFileLines || p.kept == maxLines && !p.makeRoom() {
		p.file.MoreLines++
		return
	}
	p.file.Lines, p.kept = append(p.file.Lines, line), p.kept+1
}

// makeRoom takes a line from the longest file, if that is longer than the current one
// would be. So the files that come first cannot use up the lines of those after them.
func (p *parser) makeRoom() bool {
	longest := slices.MaxFunc(p.Files, func(a, b *File) int { return len(a.Lines) - len(b.Lines) })
	if len(longest.Lines) <= len(p.file.Lines)+1 {
		return false
	}
	longest.Lines, longest.MoreLines, p.kept = slices.Delete(longest.Lines, len(longest.Lines)-1, len(longest.Lines)), longest.MoreLines+1, p.kept-1
	return true
}

// newName takes the second of two names. They are equally long, except where a later line gives a rename.
func newName(names string) string {
	return strings.TrimPrefix(unquote(strings.TrimPrefix(names[len(names)/2:], " ")), "b/")
}

func unquote(name string) string {
	if !strings.HasPrefix(name, `"`) {
		return name
	}
	unquoted, _ := strconv.Unquote(name)
	return cmp.Or(unquoted, name)
}

// Downloadable reports whether the file is still there, and no link.
func (f *File) Downloadable() bool {
	return !slices.ContainsFunc(f.Notes, func(note string) bool { return strings.HasPrefix(note, "deleted") || strings.HasSuffix(note, linkNote) })
}
