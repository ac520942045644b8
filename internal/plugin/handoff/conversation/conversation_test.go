package conversation

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

func sample(t testing.TB, name string) string {
	content, err := os.ReadFile(filepath.Join("testdata", name+".jsonl"))
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func parse(tool Tool, content string) []*pb.Entry {
	return tool.parse(func(yield func([]byte) bool) { _ = new(lineReader).scan(strings.NewReader(content), yield) })
}

// outline has the start of each entry that a person would see.
func outline(entries []*pb.Entry) string {
	var parts []string
	for _, entry := range entries {
		if text, _, _ := strings.Cut(transcript.Render(entry), "\n"); text != "" {
			text, _, _ = strings.Cut(text, ": {")
			parts = append(parts, strings.Join(strings.Fields(text)[:min(3, len(strings.Fields(text)))], " "))
		}
	}
	return strings.Join(parts, "; ")
}

func TestARealSessionReadsAsItsConversation(t *testing.T) {
	const greeting = "turn 1 started; prompt: Write a; agent: I will; "
	const thanks = "turn 2 started; user: Thank you.; agent: You are; turn 2 ended"
	const done = "; agent: The greeting; turn 1 ended; "
	for _, tt := range []struct {
		tool         Tool
		sample, want string
		active       bool
	}{
		{claudeCode, "claude-idle", greeting + "call Bash; result: héllo" + done + thanks, false},
		{claudeCode, "claude-compacted", greeting + "call Bash; result: héllo" + done + "conversation summarised for; " + thanks, false},
		{claudeCode, "claude-killed", "turn 1 started; prompt: Take your; call Bash", true},
		{codex, "codex-idle", greeting + "call exec_command; result: Chunk ID:" + done + thanks, false},
		{codex, "codex-interrupted", "turn 1 started; prompt: Take your; call exec_command; result: Wall time:; turn 1 ended", false},
	} {
		clean := sample(t, tt.sample)
		for damage, content := range map[string]string{
			"as it was written":             clean,
			"with CRLF and a BOM":           "\uFEFF" + strings.ReplaceAll(clean, "\n", "\r\n"),
			"with its last line cut short":  clean + `{"type":"user","message":{"content":"lo`,
			"with entries of unknown types": strings.ReplaceAll(clean, "\n", "\n"+`{"type":"new","message":7,"payload":[1]}`+"\n42\nnull\n"),
		} {
			entries := parse(tt.tool, content)
			if got := outline(entries); got != tt.want || transcript.Summarise(entries).Active() != tt.active {
				t.Errorf("%s %s: active is %t, and it reads\n%s\nwant\n%s", tt.sample, damage, !tt.active, got, tt.want)
			}
		}
	}
}

func TestWhatTheUserWentBackOnIsLeftOutAndParallelCallsAreNot(t *testing.T) {
	got := outline(parse(claudeCode, `{"type":"user","uuid":"1","message":{"content":"first"}}
{"type":"assistant","uuid":"2","parentUuid":"1","message":{"content":[{"type":"tool_use","id":"a","name":"A"}],"stop_reason":"tool_use"}}
{"type":"assistant","uuid":"3","parentUuid":"2","message":{"content":[{"type":"tool_use","id":"b","name":"B"}],"stop_reason":"tool_use"}}
{"type":"user","uuid":"4","parentUuid":"2","message":{"content":[{"type":"tool_result","tool_use_id":"a","content":[{"type":"text","text":"x"}]}]}}
{"type":"user","uuid":"5","parentUuid":"3","message":{"content":[{"type":"tool_result","tool_use_id":"b","content":"y"}]}}
{"type":"user","uuid":"6","parentUuid":"5","message":{"content":"regretted"}}
{"type":"assistant","uuid":"7","parentUuid":"6","message":{"content":"answered"}}
{"type":"user","uuid":"8","isSidechain":true,"message":{"content":"a subagent's"}}
{"type":"user","uuid":"9","parentUuid":"5","message":{"content":"instead"}}`))
	if want := "turn 1 started; prompt: first; call A; call B; result: x; result: y; user: instead"; got != want {
		t.Errorf("got %s", got)
	}
}

func TestFindTakesTheFoldersLatestSessionOrANamedOne(t *testing.T) {
	home, here, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	t.Setenv("CLAUDE_CONFIG_DIR", home)
	folder := filepath.Join(home, "projects", "p")
	for age, session := range []struct{ id, dir string }{{"other", elsewhere}, {"ab-new", here}, {"ab-old", here}} {
		line, _ := json.Marshal(map[string]string{"sessionId": session.id, "cwd": session.dir})
		file, modified := filepath.Join(folder, session.id+".jsonl"), time.Now().Add(-time.Duration(age)*time.Hour)
		if os.MkdirAll(folder, 0o700) != nil || os.WriteFile(file, append(line, "\n{\"cut"...), 0o600) != nil || os.Chtimes(file, modified, modified) != nil {
			t.Fatal("cannot write", file)
		}
	}
	for _, tt := range []struct{ dir, name, want string }{
		{here, "", "projects/p/ab-new.jsonl"},
		{here, "ab-o", "projects/p/ab-old.jsonl"},
		{here, "other", "projects/p/other.jsonl"},
		{here, "ab", "2 Claude Code sessions begin with"},
		{here, "zz", `no Claude Code session "zz"`},
		{home, "", "no Claude Code session of the folder"},
	} {
		found, err := claudeCode.Find(tt.dir, tt.name)
		if err != nil && !strings.Contains(err.Error(), tt.want) || err == nil && (found.Session.GetFilePath() != tt.want || !json.Valid(found.SessionFile)) {
			t.Errorf("%q: got %v and %v, want %s", tt.name, found, err, tt.want)
		}
	}
}

func TestWhatIsTypedInMidTurnIsKeptAndWhatClaudeCodeAddsIsNot(t *testing.T) {
	got := outline(parse(claudeCode, `{"type":"user","uuid":"1","message":{"content":"first"}}
{"type":"attachment","uuid":"2","parentUuid":"1","attachment":{"type":"queued_command","commandMode":"prompt","prompt":"hurry"}}
{"type":"attachment","uuid":"3","parentUuid":"2","attachment":{"type":"queued_command","commandMode":"task-notification","prompt":"done"}}
{"type":"attachment","uuid":"4","parentUuid":"3","attachment":{"type":"queued_command","isMeta":true,"prompt":"a peer's"}}
{"type":"user","uuid":"5","parentUuid":"4","message":{"content":"<task-notification>done</task-notification>"}}
{"type":"attachment","attachment":{"type":"queued_command","prompt":[{"type":"text","text":"stop"}]}}`))
	if want := "turn 1 started; prompt: first; user: hurry; user: stop"; got != want {
		t.Errorf("got %s", got)
	}
}

func codexTurn(prompt string) string {
	return `{"type":"response_item","payload":{"type":"message","role":"user","content":"` + prompt + `"}}
{"type":"event_msg","payload":{"type":"task_complete"}}
`
}

func prompts(entries []*pb.Entry) (texts []string) {
	for _, entry := range entries {
		if input := entry.GetInput(); input != nil {
			texts = append(texts, input.GetText())
		}
	}
	return texts
}

func TestWhatTheUserRolledBackInCodexIsLeftOut(t *testing.T) {
	for turns, want := range map[int]string{-1: "[a b c d]", 0: "[a b c d]", 1: "[a b d]", 2: "[a d]", 9: "[d]"} {
		back := fmt.Sprintf(`{"type":"event_msg","payload":{"type":"thread_rolled_back","num_turns":%d}}`+"\n", turns)
		if got := fmt.Sprint(prompts(parse(codex, codexTurn("a")+codexTurn("b")+codexTurn("c")+back+codexTurn("d")))); got != want {
			t.Errorf("%d turns back: got %s, want %s", turns, got, want)
		}
	}
}

func TestACodexSessionIsFoundWholeHoweverItIsStored(t *testing.T) {
	home, here := t.TempDir(), t.TempDir()
	t.Setenv("CODEX_HOME", home)
	meta := func(id, more string) string {
		return fmt.Sprintf(`{"type":"session_meta","payload":{"id":%q,"cwd":%q%s}}`+"\n", id, here, more)
	}
	after := func(id, start string) string {
		return fmt.Sprintf(`,"history_base":{"thread_id":%q,"end_byte_offset":%d}`, id, len(start))
	}
	packed := func(content string) string { return string(zstd.EncodeTo(nil, []byte(content))) }
	root := meta("root", "") + codexTurn("a")
	fork := meta("fork", after("root", root)) + codexTurn("b")
	const day = "sessions/2027/01/02/rollout-"
	for age, file := range [][2]string{
		{day + "helper.jsonl", meta("helper", `,"source":{"subagent":{}}`) + meta("fork", "") + codexTurn("a subagent's")},
		{day + "fork_next.jsonl", meta("fork", after("fork", fork)) + codexTurn("c")},
		{day + "fork.jsonl", fork + codexTurn("reverted")},
		{"archived_sessions/rollout-root.jsonl.zst", packed(root + codexTurn("later"))},
		{day + "cold.jsonl.zst", packed(meta("cold", "") + codexTurn("old"))},
		{day + "torn.jsonl", meta("torn", "") + "{\"a\n\n" + codexTurn("x") + `{"cut`},
		{day + "orphan.jsonl", meta("orphan", after("gone", root))},
		{day + "loop.jsonl", meta("loop", after("loop", root+root))},
	} {
		name, modified := filepath.Join(home, file[0]), time.Now().Add(-time.Duration(age)*time.Hour)
		if os.MkdirAll(filepath.Dir(name), 0o700) != nil || os.WriteFile(name, []byte(file[1]), 0o600) != nil || os.Chtimes(name, modified, modified) != nil {
			t.Fatal("cannot write", name)
		}
	}
	for name, want := range map[string]string{
		"": "[a b c] without a file", "fo": "[a b c] without a file", "cold": "[old] " + day + "cold.jsonl",
		"orphan": `goes on from the session "gone"`, "loop": "more than 1000", "torn": "which are left out: 1.]",
	} {
		found, err := codex.Find(here, name)
		got := fmt.Sprint(err)
		if err == nil {
			got = fmt.Sprint(prompts(found.Entries), " ", cmp.Or(found.Session.GetFilePath(), "without a file"), found.Warnings)
		}
		if !strings.Contains(got, want) {
			t.Errorf("%q: got %s, want %s", name, got, want)
		}
	}
}

func FuzzAnySessionReadsAsAWellFormedTranscript(f *testing.F) {
	for _, name := range []string{"claude-compacted", "claude-killed", "codex-idle", "codex-interrupted"} {
		f.Add([]byte(sample(f, name)))
	}
	f.Add([]byte(`{"type":"user","uuid":"1","parentUuid":"1","message":{"content":"a cycle"}}`))
	f.Fuzz(func(t *testing.T, content []byte) {
		for _, tool := range Tools {
			var summary transcript.Summary
			for _, entry := range parse(tool, string(content)) {
				open := len(summary.OpenCalls)
				summary.Add(entry)
				if err := transcript.Fit(entry); err != nil {
					t.Fatal(err)
				}
				if tool.Name != Local.Name && (entry.GetToolResult() != nil && len(summary.OpenCalls) == open || !summary.MidTurn() && len(summary.OpenCalls) > 0) {
					t.Fatalf("%s: calls and results do not pair up at %v", tool.Name, entry)
				}
			}
		}
	})
}
