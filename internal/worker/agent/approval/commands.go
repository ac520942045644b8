package approval

import (
	"encoding/json"
	"path"
	"slices"
	"strings"
	"unicode"

	"mvdan.cc/sh/v3/syntax"

	"agentrun.dev/agentrun/internal/protocol/tools"
	"agentrun.dev/agentrun/internal/system/wildcard"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// commands holds the patterns of approvals.exceptCommands, each as its words.
type commands [][]string

// harmlessArguments are those of agents' shell tools that do not change what runs.
var harmlessArguments = []string{
	"description", "justification", "reason", "timeout", "timeout_ms", "timeout_seconds", "cwd", "workdir", "dir_path",
	"call_id", "turn_id", "parsed_cmd", "proposed_execpolicy_amendment", "available_decisions",
}

// IsExcepted reports whether a call is of the shell, and runs only what approvals.exceptCommands lists.
func IsExcepted(config *pb.WorkerConfig, use *pb.ToolUse) bool {
	var listed commands
	for _, pattern := range config.GetExceptCommands() {
		listed = append(listed, strings.Fields(pattern))
	}
	line, found := lineOf(use.GetArguments())
	return use.GetName() == tools.Shell && found && listed.allowLine(line)
}

// lineOf finds a call's command line. It gives up on an argument that it does not know,
// and on a repeated one, of which the tool might take the other.
func lineOf(arguments string) (line string, found bool) {
	decoder := json.NewDecoder(strings.NewReader(arguments))
	if opening, _ := decoder.Token(); opening != json.Delim('{') || !json.Valid([]byte(arguments)) {
		return "", false
	}
	for decoder.More() {
		token, _ := decoder.Token()
		var value json.RawMessage
		if name, _ := token.(string); decoder.Decode(&value) != nil || name == "command" && found || name != "command" && !slices.Contains(harmlessArguments, name) {
			return "", false
		} else if name != "command" {
			continue
		}
		// Codex sends the shell's own command line.
		var words []string
		if json.Unmarshal(value, &words) == nil && len(words) == 3 && isShell(words[0]) && (words[1] == "-c" || words[1] == "-lc") {
			line = words[2]
		} else if json.Unmarshal(value, &line) != nil {
			return "", false
		}
		found = true
	}
	return line, found
}

func isShell(program string) bool {
	dir, name := path.Split(program)
	return slices.Contains([]string{"", "/bin/", "/usr/bin/"}, dir) && (name == "sh" || name == "bash")
}

func (cs commands) allowLine(line string) bool {
	// Shells differ on such characters, and the parser recurses as deep as a line is long.
	if len(line) > MaxBytes || strings.ContainsFunc(line, func(r rune) bool { return r != '\n' && r != '\t' && !unicode.IsPrint(r) }) ||
		strings.Contains(line, "\\\n") {
		return false
	}
	file, err := syntax.NewParser().Parse(strings.NewReader(line), "")
	return err == nil && len(file.Stmts) > 0 && all(file.Stmts, cs.allowStatement)
}

// allowStatement knows simple commands, joined by &&, || and |. Any other syntax is for a user to judge.
func (cs commands) allowStatement(statement *syntax.Stmt) bool {
	if statement.Background || statement.Coprocess || statement.Disown || statement.Negated || !all(statement.Redirs, writesNoFile) {
		return false
	}
	switch command := statement.Cmd.(type) {
	case *syntax.BinaryCmd:
		return command.Op != syntax.PipeAll && cs.allowStatement(command.X) && cs.allowStatement(command.Y)
	case *syntax.CallExpr:
		return len(command.Assigns) == 0 && slices.ContainsFunc(cs, func(pattern []string) bool { return fits(pattern, command.Args) })
	}
	return false
}

func writesNoFile(redirect *syntax.Redirect) bool {
	if redirect.N != nil && redirect.N.Value != "1" && redirect.N.Value != "2" {
		return false
	}
	to := redirect.Word.Lit()
	return redirect.Op == syntax.DplOut && (to == "1" || to == "2") || redirect.Op == syntax.RdrOut && to == "/dev/null"
}

func fits(pattern []string, words []*syntax.Word) bool {
	for i, wanted := range pattern {
		if wanted == "*" && i == len(pattern)-1 && i > 0 {
			return all(words[i:], func(word *syntax.Word) bool { return read(word).plain })
		}
		if i == len(words) {
			return false
		}
		if word := read(words[i]); !word.plain || word.expands || !wildcard.Match(wanted, word.text) {
			return false
		}
	}
	return len(words) == len(pattern)
}

type word struct {
	text string
	// plain says that the word runs nothing and reads no variable.
	plain bool
	// expands says that the shell may turn it into other words, as it does *.go.
	expands bool
}

func read(source *syntax.Word) (w word) {
	for _, part := range source.Parts {
		switch part := part.(type) {
		case *syntax.Lit:
			w.text, w.expands = w.text+part.Value, w.expands || strings.ContainsAny(part.Value, `*?[~\`)
			// Braces could join a $ to a name, or make a backquote from a range of letters.
			if strings.ContainsAny(part.Value, "${") {
				return word{}
			}
		case *syntax.SglQuoted:
			if w.text += part.Value; part.Dollar {
				return word{}
			}
		case *syntax.DblQuoted:
			text := (&syntax.Word{Parts: part.Parts}).Lit()
			if w.text, w.expands = w.text+text, w.expands || strings.Contains(text, `\`); part.Dollar || text == "" && len(part.Parts) > 0 {
				return word{}
			}
		default:
			return word{}
		}
	}
	w.plain = true
	return w
}

func all[T any](items []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(items, func(item T) bool { return !holds(item) })
}
