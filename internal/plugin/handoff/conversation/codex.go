package conversation

import (
	"encoding/json"
	"iter"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const codexSessions = "sessions/*/*/*/rollout-*.jsonl*"

var codex = Tool{
	Name: "codex", Title: "Codex", kind: pb.AgentSession_TOOL_CODEX,
	home: homeAt("CODEX_HOME", ".codex"), pattern: codexSessions,
	identify: identifyCodex, inherited: codexInherited, parse: parseCodex,
}

// identifyCodex takes only the first session_meta: a subagent's file may go on with its parent's.
func identifyCodex(line []byte) (id, dir string, settled bool) {
	record := decode[codexRecord](line)
	if settled = record.Type == "session_meta"; settled && record.Payload.Source.Subagent == nil {
		return record.Payload.ID, record.Payload.Cwd, true
	}
	return "", "", settled
}

var typedInCodex = noneOf("<environment_context>", "<user_instructions>", "# AGENTS.md instructions", "<turn_aborted>",
	"<user_shell_command>", "<skill>", "<subagent_notification>")

type codexRecord struct {
	Type, Timestamp string
	Payload         codexPayload
}

type codexPayload struct {
	Type, ID, Cwd, Role, Name, Arguments, Input, Message string

	CallID          string `json:"call_id"`
	Content, Output blocks
	Action          json.RawMessage
	Source          struct{ Subagent json.RawMessage }
	Error           *struct{ Message string }
	NumTurns        int        `json:"num_turns"`
	HistoryBase     *codexBase `json:"history_base"`
}

// prompt returns what the user typed, if anything.
func (p codexPayload) prompt() string {
	if p.Type != "message" || p.Role != "user" {
		return ""
	}
	return p.Content.text(typedInCodex)
}

// withoutRolledBack drops the prompts that the user went back on, with all that followed them.
func withoutRolledBack(lines iter.Seq[[]byte]) (records []codexRecord) {
	var prompts []int
	for line := range lines {
		switch record := decode[codexRecord](line); {
		case record.Type == "event_msg" && record.Payload.Type == "thread_rolled_back":
			if kept := max(len(prompts)-record.Payload.NumTurns, 0); kept < len(prompts) {
				records, prompts = records[:prompts[kept]], prompts[:kept]
			}
		case record.Type == "response_item" && record.Payload.prompt() != "":
			prompts, records = append(prompts, len(records)), append(records, record)
		default:
			records = append(records, record)
		}
	}
	return records
}

func parseCodex(lines iter.Seq[[]byte]) []*pb.Entry {
	var b builder
	for _, record := range withoutRolledBack(lines) {
		b.at(record.Timestamp)
		switch payload := record.Payload; record.Type {
		case "response_item":
			addCodexItem(&b, payload)
		case "compacted":
			b.compacted(payload.Message)
		case "event_msg":
			// A turn that a rate limit or an outage cut off has work left.
			if payload.Type == "task_complete" && payload.Error == nil || payload.Type == "turn_aborted" {
				b.endTurn()
			}
		}
	}
	return b.entries
}

func addCodexItem(b *builder, item codexPayload) {
	switch item.Type {
	case "message":
		switch item.Role {
		case "user":
			b.userSaid(item.prompt())
		case "assistant":
			b.agentSaid(item.Content.text(nil))
		}
	case "function_call":
		b.agentCalled(item.CallID, item.Name, item.Arguments)
	case "local_shell_call":
		b.agentCalled(item.CallID, "local_shell", string(item.Action))
	case "custom_tool_call":
		// Such a tool takes free text, where other APIs want an object. A string always encodes.
		arguments, _ := json.Marshal(map[string]string{"input": item.Input})
		b.agentCalled(item.CallID, item.Name, string(arguments))
	case "function_call_output", "custom_tool_call_output":
		b.toolReturned(item.CallID, item.Output.text(nil), false)
	}
}
