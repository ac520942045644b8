// Package conversation finds the sessions that coding agents keep on a user's
// machine, and reads each as a transcript.
package conversation

import (
	"bytes"
	"cmp"
	"fmt"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// maxSessionFileBytes keeps a file of screenshots and repeated histories from using up the upload.
const maxSessionFileBytes = 64 << 20

// Conversation is a session that can be handed off.
type Conversation struct {
	// Source names it for people.
	Source  string
	Entries []*pb.Entry
	// Session and SessionFile are set for an agent that could go on in its own session.
	Session     *pb.AgentSession
	SessionFile []byte
	// Warnings are for the user to read.
	Warnings []string
}

// Tool is a program that keeps sessions, as files with one JSON object to a line.
type Tool struct {
	// Name is the tool's word for --from, and Title its name in messages.
	Name, Title string

	kind pb.AgentSession_Tool
	// home is the tool's folder, and pattern matches its sessions there.
	home    func() (string, error)
	pattern string
	// identify returns what a line says of the session, and whether later ones can be left
	// unread. An empty dir then means that the file is none of the user's sessions.
	identify func(line []byte) (id, dir string, settled bool)
	// inherited, if set, returns the lines of other files that precede a file's first.
	inherited func(lines *lineReader, first []byte) ([][]byte, error)
	parse     func(lines iter.Seq[[]byte]) []*pb.Entry
}

// Tools lists them all. The first is the default.
var Tools = []Tool{Local, claudeCode, codex}

// Find returns the tool's latest session in dir, or the one whose id begins with name.
func (t Tool) Find(dir, name string) (*Conversation, error) {
	home, err := t.home()
	if err != nil {
		return nil, err
	}
	var found []*pb.AgentSession
	for _, file := range newestFirst(home, t.pattern) {
		session := t.sessionIn(home, file)
		// An older file of the same session is what the user went back on.
		if slices.ContainsFunc(found, func(newer *pb.AgentSession) bool { return newer.GetId() == session.GetId() }) {
			continue
		}
		if session != nil && (name == "" && sameDir(session.GetDir(), dir) || name != "" && strings.HasPrefix(session.GetId(), name)) {
			if found = append(found, session); name == "" || session.GetId() == name {
				return t.read(home, session, dir)
			}
		}
	}
	switch {
	case len(found) == 1:
		return t.read(home, found[0], dir)
	case len(found) > 1:
		return nil, fmt.Errorf("%d %s sessions begin with %q: give more of the id", len(found), t.Title, name)
	case name != "":
		return nil, fmt.Errorf("there is no %s session %q in %s", t.Title, name, home)
	}
	return nil, fmt.Errorf("there is no %s session of the folder %s in %s, so there is nothing to hand over", t.Title, dir, home)
}

// newestFirst returns paths with slashes, relative to home.
func newestFirst(home, pattern string) []string {
	// The patterns are constant, so they are well-formed.
	files, _ := fs.Glob(os.DirFS(home), pattern)
	modified := map[string]time.Time{}
	for _, file := range files {
		if info, err := os.Stat(filepath.Join(home, file)); err == nil {
			modified[file] = info.ModTime()
		}
	}
	slices.SortStableFunc(files, func(a, b string) int { return modified[b].Compare(modified[a]) })
	return files
}

// sessionIn returns nil for a file that is no session, or cannot be read.
func (t Tool) sessionIn(home, file string) *pb.AgentSession {
	for line := range (&lineReader{home: home}).file(file, wholeFile) {
		if id, dir, settled := t.identify(line); dir != "" {
			return &pb.AgentSession{Tool: t.kind, Id: id, Dir: dir, FilePath: file}
		} else if settled {
			break
		}
	}
	return nil
}

func (t Tool) read(home string, session *pb.AgentSession, dir string) (*Conversation, error) {
	c, lines := &Conversation{Source: t.source(session.GetId())}, &lineReader{home: home}
	own := slices.Collect(lines.file(session.GetFilePath(), wholeFile))
	var inherited [][]byte
	var err error
	if t.inherited != nil && len(own) > 0 {
		inherited, err = t.inherited(lines, own[0])
	}
	if err := cmp.Or(lines.err, err); err != nil {
		return nil, fmt.Errorf("cannot read the %s: %w", c.Source, err)
	}
	c.Entries = t.parse(slices.Values(slices.Concat(inherited, own)))
	if lines.damaged > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("The session's file has lines that are not JSON, which are left out: %d.", lines.damaged))
	}
	if !sameDir(session.GetDir(), dir) {
		c.Warnings = append(c.Warnings, fmt.Sprintf("The session worked in %s, not in this folder.", session.GetDir()))
	}

	size := 0
	for _, line := range own {
		size += len(line) + 1
	}
	// Without its file, the tool goes on from the transcript as any other agent does.
	if t.kind != pb.AgentSession_TOOL_UNSPECIFIED && len(inherited) == 0 && size <= maxSessionFileBytes {
		session.FilePath = strings.TrimSuffix(session.GetFilePath(), compressed)
		c.Session, c.SessionFile = session, bytes.Join(append(own, nil), []byte("\n"))
	}
	return c, nil
}

func (t Tool) source(id string) string { return t.Title + " session " + id }

func sameDir(a, b string) bool {
	first, firstErr := os.Stat(a)
	second, secondErr := os.Stat(b)
	return firstErr == nil && secondErr == nil && os.SameFile(first, second)
}

// homeAt returns the folder in a variable, or else one below the user's home.
func homeAt(variable string, belowHome ...string) func() (string, error) {
	return func() (string, error) {
		if dir := os.Getenv(variable); dir != "" {
			return dir, nil
		}
		home, err := os.UserHomeDir()
		return filepath.Join(append([]string{home}, belowHome...)...), err
	}
}
