package conversation

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const localFolder = "agentrun/sessions"

// Local is kubectl agentrun local. Its file is a header, and then the transcript's entries.
var Local = Tool{
	Name: "local", Title: "local", home: homeAt("XDG_STATE_HOME", ".local", "state"), pattern: localFolder + "/*.jsonl",
	identify: func(line []byte) (id, dir string, settled bool) {
		header := decode[localHeader](line)
		return header.Session, header.Dir, true
	},
	parse: parseLocal,
}

type localHeader struct {
	Session string `json:"session"`
	Dir     string `json:"dir"`
}

func parseLocal(lines iter.Seq[[]byte]) []*pb.Entry {
	var entries []*pb.Entry
	for line := range lines {
		if decode[localHeader](line).Dir != "" {
			continue
		}
		// An entry that cannot be read keeps its place, since a Compaction counts them.
		entry := &pb.Entry{}
		_ = protojson.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(line, entry)
		entries = append(entries, entry)
	}
	return entries
}

// Recorder writes a local session where Local finds it. The file appears with its first entry.
type Recorder struct {
	header localHeader
	file   *os.File
}

// NewRecorder returns the Recorder of a new session in dir.
func NewRecorder(dir string) *Recorder {
	return &Recorder{header: localHeader{Session: strings.ToLower(rand.Text()[:10]), Dir: dir}}
}

// Source names the session for people.
func (r *Recorder) Source() string { return Local.source(r.header.Session) }

// Record adds entries to the file.
func (r *Recorder) Record(entries []*pb.Entry) error {
	if r.file == nil {
		if err := r.create(); err != nil {
			return fmt.Errorf("creating the session's file: %w", err)
		}
	}
	var lines []byte
	for _, entry := range entries {
		line, err := protojson.Marshal(entry)
		if err != nil {
			return err
		}
		lines = append(append(lines, line...), '\n')
	}
	_, err := r.file.Write(lines)
	return err
}

func (r *Recorder) create() error {
	home, err := Local.home()
	if err != nil {
		return err
	}
	folder := filepath.Join(home, localFolder)
	if err := os.MkdirAll(folder, 0o700); err != nil {
		return err
	}
	if r.file, err = os.OpenFile(filepath.Join(folder, r.header.Session+".jsonl"), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600); err != nil {
		return err
	}
	return json.NewEncoder(r.file).Encode(r.header)
}

// Close closes the file.
func (r *Recorder) Close() error {
	if r.file == nil {
		return nil
	}
	return errors.Join(r.file.Sync(), r.file.Close())
}
