package acp_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	protocol "github.com/coder/acp-go-sdk"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	puppetCommand = "puppet"
	puppetSession = ".puppet/sessions/1"
	// promptLog, in the workspace, holds every prompt that the puppet was given.
	promptLog = "prompts.log"
)

// newPuppet returns a run of a small ACP agent, which carries out each line of a
// prompt that starts with "!". quirks change how it starts.
func newPuppet(t *testing.T, quirks ...string) *run {
	t.Helper()
	t.Parallel()
	self, err := os.Executable()
	must(t, err)
	return newRun(t, &pb.AcpConfig{Command: append([]string{self, puppetCommand}, quirks...), SessionPaths: []string{".puppet/sessions"}})
}

func (r *run) prompts() []string {
	return strings.Split(strings.TrimSuffix(r.file(promptLog), "\x00"), "\x00")
}

func (r *run) lastPrompt() string { return r.prompts()[len(r.prompts())-1] }

func (r *run) file(name string) string {
	content, _ := os.ReadFile(filepath.Join(r.options.Dir, name))
	return string(content)
}

type puppet struct {
	quirks    []string
	tools     *mcp.ClientSession
	answers   chan json.RawMessage
	cancelled chan struct{}
	calls     int
}

func runPuppet(quirks []string) {
	p := &puppet{quirks: quirks, answers: make(chan json.RawMessage, 1), cancelled: make(chan struct{}, 1)}
	fmt.Fprintln(os.Stderr, "puppet: starting")
	lines := bufio.NewReader(os.Stdin)
	for {
		line, err := lines.ReadBytes('\n')
		var message struct {
			ID, Params, Result json.RawMessage
			Method             string
		}
		if err != nil || json.Unmarshal(line, &message) != nil {
			return
		}
		switch message.Method {
		case "":
			p.answers <- message.Result
		case "session/cancel":
			p.cancelled <- struct{}{}
		default:
			go func() {
				fmt.Printf(`{"jsonrpc":"2.0","id":%s,%s}`+"\r\n", message.ID, p.serve(message.Method, message.Params))
			}()
		}
	}
}

func (p *puppet) is(quirk string) bool { return slices.Contains(p.quirks, quirk) }

func (p *puppet) serve(method string, params json.RawMessage) string {
	var request struct {
		McpServers []protocol.McpServerStdio
		Prompt     []struct{ Text string }
	}
	_ = json.Unmarshal(params, &request)
	session := filepath.Join(os.Getenv("HOME"), puppetSession)
	switch {
	case p.is("deaf"):
		time.Sleep(time.Hour)
	case method == "initialize" && p.is("future"):
		return `"result":{"protocolVersion":99}`
	case method == "initialize":
		return fmt.Sprintf(`"result":{"protocolVersion":1,"agentCapabilities":{"loadSession":%t}}`, !p.is("forgetful"))
	case p.is("logged-out"):
		return `"error":{"code":-32000,"message":"Authentication required"}`
	case method == "session/prompt":
		appendTo(promptLog, request.Prompt[0].Text+"\x00")
		appendTo(session, "x")
		appendTo(filepath.Join(session, "../../credentials"), "login")
		return p.obey(request.Prompt[0].Text)
	case method == "session/load":
		if _, err := os.Stat(session); err != nil {
			return `"error":{"code":-32002,"message":"no such session"}`
		}
		for range 3000 {
			p.say("replayed ")
		}
	}
	server := request.McpServers[0]
	transport := &mcp.CommandTransport{Command: exec.Command(server.Command, server.Args...)}
	p.tools, _ = mcp.NewClient(&mcp.Implementation{Name: "puppet"}, nil).Connect(context.Background(), transport, nil)
	return `"result":{"sessionId":"1"}`
}

func appendTo(path, text string) {
	_ = os.MkdirAll(filepath.Dir(path), 0o700)
	before, _ := os.ReadFile(path)
	_ = os.WriteFile(path, append(before, text...), 0o600)
}

func (p *puppet) obey(prompt string) string {
	for line := range strings.Lines(prompt) {
		verb, rest, _ := strings.Cut(strings.TrimSpace(line), " ")
		if !strings.HasPrefix(line, "!") {
			continue
		}
		switch verb {
		case "!say":
			p.say(rest)
		case "!huge":
			p.say(strings.Repeat("x", 12<<20))
		case "!update":
			p.update("%s", rest)
		case "!print":
			fmt.Println(rest)
		case "!exit":
			fmt.Fprintln(os.Stderr, rest)
			os.Exit(3)
		case "!answer":
			return rest
		case "!ramble":
			<-p.cancelled
			return `"result":{"stopReason":"cancelled"}`
		case "!hang":
			time.Sleep(time.Hour)
		case "!shell", "!sneak":
			p.shell(rest, verb == "!shell")
		case "!call":
			p.call(rest)
		case "!model":
			p.askModel()
		}
	}
	return `"result":{"stopReason":"end_turn"}`
}

func (*puppet) update(format string, args ...any) {
	fmt.Printf(`{"jsonrpc":"2.0","method":"session/update","params":{"sessionId":"1","update":%s}}`+"\n", fmt.Sprintf(format, args...))
}

func (p *puppet) say(text string) {
	p.update(`{"sessionUpdate":"agent_message_chunk","content":{"type":"text","text":%q}}`, text)
}

func (p *puppet) end(status, text string) {
	p.update(`{"sessionUpdate":"tool_call_update","toolCallId":"%d","status":%q,"content":[{"type":"content","content":{"type":"text","text":%q}}]}`, p.calls, status, text)
}

func (p *puppet) shell(command string, asks bool) {
	p.calls++
	p.update(`{"sessionUpdate":"tool_call","toolCallId":"%d","kind":"execute","title":%q,"rawInput":{"command":%[2]q}}`, p.calls, command)
	if asks {
		fmt.Printf(`{"jsonrpc":"2.0","id":"ask","method":"session/request_permission","params":{"sessionId":"1","toolCall":{"toolCallId":"%d"},"options":[`+
			`{"optionId":"a","name":"Always","kind":"allow_always"},{"optionId":"n","name":"No","kind":"reject_once"},{"optionId":"y","name":"Yes","kind":"allow_once"}]}}`+"\n", p.calls)
		if !strings.Contains(string(<-p.answers), `"y"`) {
			p.end("failed", "rejected")
			return
		}
	}
	output, _ := exec.Command("sh", "-c", command).CombinedOutput()
	p.end("completed", string(output))
}

func (p *puppet) call(tool string) {
	p.calls++
	p.update(`{"sessionUpdate":"tool_call","toolCallId":"%d","title":"mcp__agentrun__%s","status":"in_progress","rawInput":{"a":1}}`, p.calls, tool)
	result, err := p.tools.CallTool(context.Background(), &mcp.CallToolParams{Name: tool, Arguments: struct{}{}})
	if err == nil {
		p.end("completed", result.Content[0].(*mcp.TextContent).Text)
	}
}

// askModel leaves the answer in the workspace, since an agent at fault would keep it.
func (*puppet) askModel() {
	body := fmt.Sprintf(`{"model":%q,"stream":true,"messages":[{"role":"user","content":"hi"}]}`, os.Getenv("OPENAI_MODEL"))
	request, _ := http.NewRequest(http.MethodPost, os.Getenv("OPENAI_BASE_URL")+"/chat/completions", strings.NewReader(body))
	request.Header.Set("Authorization", "Bearer "+os.Getenv("OPENAI_API_KEY"))
	if response, err := http.DefaultClient.Do(request); err == nil {
		defer response.Body.Close()
		answer, _ := io.ReadAll(response.Body)
		appendTo("model.log", string(answer))
	}
}
