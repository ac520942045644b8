package conversation

import (
	"fmt"
	"slices"
	"strings"
)

// maxCodexForks ends a cycle.
const maxCodexForks = 1000

// codexBase is where a forked or reverted session's earlier lines are: at the start of another file.
type codexBase struct {
	// ThreadID ends that file's name.
	ThreadID      string `json:"thread_id"`
	EndByteOffset int64  `json:"end_byte_offset"`
}

// codexInherited returns the lines that precede those of the file that begins with first.
func codexInherited(reader *lineReader, first []byte) (inherited [][]byte, err error) {
	base := decode[codexRecord](first).Payload.HistoryBase
	if base == nil {
		return nil, nil
	}
	files := slices.Concat(newestFirst(reader.home, codexSessions), newestFirst(reader.home, "archived_sessions/rollout-*.jsonl*"))
	for range maxCodexForks {
		at := slices.IndexFunc(files, func(file string) bool {
			return strings.HasSuffix(strings.TrimSuffix(file, compressed), base.ThreadID+".jsonl")
		})
		if at < 0 || base.ThreadID == "" {
			return nil, fmt.Errorf("it goes on from the session %q, which is not in %s", base.ThreadID, reader.home)
		}
		lines := slices.Collect(reader.file(files[at], base.EndByteOffset))
		if len(lines) == 0 {
			return inherited, nil
		}
		inherited = slices.Concat(lines, inherited)
		if base = decode[codexRecord](lines[0]).Payload.HistoryBase; base == nil {
			return inherited, nil
		}
	}
	return nil, fmt.Errorf("it goes on from more than %d other sessions", maxCodexForks)
}
