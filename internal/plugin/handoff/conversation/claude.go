package conversation

import (
	"cmp"
	"iter"
	"slices"
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

var claudeCode = Tool{
	Name: "claude", Title: "Claude Code", kind: pb.AgentSession_TOOL_CLAUDE_CODE,
	home: homeAt("CLAUDE_CONFIG_DIR", ".claude"), pattern: "projects/*/*.jsonl",
	identify: func(line []byte) (id, dir string, settled bool) {
		if record := decode[claudeRecord](line); !record.IsSidechain {
			return record.SessionID, record.Cwd, record.Cwd != ""
		}
		return "", "", false
	},
	parse: parseClaude,
}

const claudeInterruption = "[Request interrupted by user"

var typedInClaude = noneOf("<command-name>", "<task-notification>", "<local-command-", "<system-reminder>", "<bash-", claudeInterruption)

type claudeRecord struct {
	Type, UUID, ParentUUID, LogicalParentUUID, SessionID, Cwd, Timestamp string

	IsSidechain, IsMeta, IsCompactSummary, IsAPIErrorMessage bool

	Message struct {
		Content    blocks
		StopReason string `json:"stop_reason"`
	}
	Attachment struct {
		Type, CommandMode string
		IsMeta            bool
		Prompt            blocks
	}
}

// decodeClaude turns what the user typed in mid-turn, which is kept as an attachment, into a message.
func decodeClaude(line []byte) claudeRecord {
	r := decode[claudeRecord](line)
	if queued := r.Attachment; r.Type == "attachment" && queued.Type == "queued_command" && cmp.Or(queued.CommandMode, "prompt") == "prompt" {
		r.Type, r.IsMeta, r.Message.Content = "user", r.IsMeta || queued.IsMeta, queued.Prompt
	}
	return r
}

func (r claudeRecord) parent() string { return cmp.Or(r.ParentUUID, r.LogicalParentUUID) }

func (r claudeRecord) isMessage() bool { return r.Type == "user" || r.Type == "assistant" }

// prompt returns what the user typed, if anything.
func (r claudeRecord) prompt() string {
	if r.Type != "user" || r.IsMeta || r.IsCompactSummary {
		return ""
	}
	return r.Message.Content.text(typedInClaude)
}

func parseClaude(lines iter.Seq[[]byte]) []*pb.Entry {
	var records []claudeRecord
	for line := range lines {
		if record := decodeClaude(line); !record.IsSidechain && (record.UUID != "" || record.isMessage()) {
			records = append(records, record)
		}
	}
	var b builder
	// Each block of an answer is a record, so an answer that ends the turn is over only after its last.
	ending := false
	for _, record := range withoutRewound(records) {
		if !record.isMessage() {
			continue
		}
		if ending && record.Type == "user" {
			b.endTurn()
		}
		b.at(record.Timestamp)
		if ending = false; record.Type == "user" {
			addClaudeUser(&b, record)
		} else {
			ending = addClaudeAnswer(&b, record)
		}
	}
	if ending {
		b.endTurn()
	}
	return b.entries
}

func addClaudeUser(b *builder, record claudeRecord) {
	for _, part := range record.Message.Content {
		if part.Type == "tool_result" {
			b.toolReturned(part.ToolUseID, part.Content.text(nil), part.IsError)
		} else if strings.HasPrefix(part.Text, claudeInterruption) {
			b.endTurn()
		}
	}
	if record.IsCompactSummary {
		b.compacted(record.Message.Content.text(nil))
	}
	b.userSaid(record.prompt())
}

// addClaudeAnswer reports whether the answer ends its turn.
func addClaudeAnswer(b *builder, record claudeRecord) bool {
	if record.IsAPIErrorMessage {
		// A turn that a rate limit or an outage cut off has work left.
		return false
	}
	for _, part := range record.Message.Content {
		switch part.Type {
		case "text":
			b.agentSaid(part.Text)
		case "tool_use":
			b.agentCalled(part.ID, part.Name, string(part.Input))
		}
	}
	return record.Message.StopReason != "tool_use" && len(b.summary.OpenCalls) == 0
}

// withoutRewound drops the prompts that the user went back on, with all that
// followed from them. The records are a tree, in which parallel calls branch too.
func withoutRewound(records []claudeRecord) []claudeRecord {
	parents, latest := map[string]string{}, ""
	for _, record := range records {
		if parents[record.UUID] = record.parent(); record.isMessage() {
			latest = cmp.Or(record.UUID, latest)
		}
	}
	live, aside, rewound := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for id := latest; id != "" && !live[id]; id = parents[id] {
		live[id] = true
	}
	for _, record := range records {
		id, parent := record.UUID, record.parent()
		aside[id] = !live[id] && (live[parent] || aside[parent])
		rewound[id] = rewound[parent] || aside[id] && record.prompt() != ""
	}
	return slices.DeleteFunc(records, func(record claudeRecord) bool { return rewound[record.UUID] })
}
