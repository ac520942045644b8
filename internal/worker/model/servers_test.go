package model

import (
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"agentrun.dev/agentrun/internal/protocol/tools"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	ms "agentrun.dev/agentrun/test/modelserver"
)

const (
	doneEvent  = "data: [DONE]\n\n"
	usageEvent = `data: {"choices":[],"usage":{"prompt_tokens":7,"completion_tokens":3}}` + "\n\n"
	callDelta  = `{"tool_calls":[{"id":"x","function":{"name":"t","arguments":"{}"}}]}`
)

func deltaEvents(deltas ...string) (events string) {
	for _, delta := range deltas {
		events += `data: {"choices":[{"delta":` + delta + "}]}\n\n"
	}
	return events
}

// streaming answers every request with events, and keeps the last request's body.
func streaming(t *testing.T, api ms.API, events string) (Options, *[]byte) {
	body := new([]byte)
	return serving(t, api, func(w http.ResponseWriter, r *http.Request) {
		*body, _ = io.ReadAll(r.Body)
		w.Header().Set("Content-Type", "text/event-stream")
		_, _ = io.WriteString(w, events)
	}), body
}

func textOf(answer *pb.ModelResponse) (text string) {
	for _, block := range answer.GetBlocks() {
		text += block.GetText()
	}
	return text
}

func TestTheAnswersTextIsTakenAloneHoweverItComes(t *testing.T) {
	hi := deltaEvents(`{"content":"hi"}`)
	for name, events := range map[string]string{
		"without a finish_reason":       hi + usageEvent + doneEvent,
		"without a last blank line":     hi + "data: [DONE]",
		"without [DONE]":                hi + `data: {"choices":[{"finish_reason":"stop"}]}` + "\n\n",
		"with a BOM and CRLF":           "\uFEFF" + strings.ReplaceAll(hi+doneEvent, "\n", "\r\n"),
		"beside an error that is null":  `data: {"error":null,"choices":[{"delta":{"content":"hi"}}]}` + "\n\n" + doneEvent,
		"as parts":                      deltaEvents(`{"content":[{"type":"text","text":"hi"}]}`) + doneEvent,
		"after thinking parts":          deltaEvents(`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}`) + hi + doneEvent,
		"after think tags":              deltaEvents(`{"content":"<thi"}`, `{"content":"nk>hm</think>\n\n"}`) + hi + doneEvent,
		"after a closing tag alone":     deltaEvents(`{"content":"hm\n</think>\n\n"}`) + hi + doneEvent,
		"after reasoning that is a map": deltaEvents(`{"reasoning":{"text":"hm"}}`) + hi + doneEvent,
	} {
		t.Run(name, func(t *testing.T) {
			options, _ := streaming(t, ms.ChatCompletions, events)
			if got := textOf(mustComplete(t, mustNew(t, options), hello)); got != "hi" {
				t.Errorf("got %q", got)
			}
		})
	}
	forEachAPI(t, func(t *testing.T, api ms.API) {
		const about = "Qwen ends its reasoning with `</think>`."
		options, _ := scripted(t, api, ms.Say("<think>hm</think>\nhi"), ms.Say(about))
		for _, want := range []string{"hi", about} {
			if got := textOf(mustComplete(t, mustNew(t, options), hello)); got != want {
				t.Errorf("got %q, want %q", got, want)
			}
		}
	})
}

func TestAnErrorInsideAStreamIsNamed(t *testing.T) {
	forEachAPI(t, func(t *testing.T, api ms.API) {
		options, _ := streaming(t, api, `error: {"code":400,"message":"the request exceeds the available context size"}`+"\n\n")
		wantError(t, options, ContextOverflow, "available context size")
		options, _ = streaming(t, api, "error: out of memory")
		wantError(t, options, Unavailable, "out of memory")
	})
	for _, event := range []string{
		`{"error":{"code":502,"message":"Provider returned error","metadata":{"raw":"the GPU fell over"}}}`,
		`{"choices":[{"finish_reason":"error","error":{"message":"the GPU fell over"}}]}`,
	} {
		options, _ := streaming(t, ms.ChatCompletions, "data: "+event+"\n\n"+doneEvent)
		wantError(t, options, Unavailable, "the GPU fell over")
	}
}

func TestReasoningGoesBackAsItCame(t *testing.T) {
	detail := func(fields string) string { return `{"reasoning_details":[{"index":0,` + fields + `}]}` }
	tests := []struct {
		name       string
		deltas     []string
		path, want string
	}{
		{"DeepSeek's", []string{`{"reasoning_content":"h"}`, `{"reasoning_content":"m"}`}, "reasoning_content", `"hm"`},
		{
			"OpenRouter's, with each signed text whole",
			[]string{
				detail(`"type":"reasoning.text","text":"h","signature":null`), detail(`"type":"reasoning.text","text":"m"`), detail(`"type":"reasoning.text","signature":"s"`),
				detail(`"type":"reasoning.encrypted","data":"a"`), detail(`"type":"reasoning.encrypted","data":"b"`),
			},
			"reasoning_details",
			`[{"index":0,"signature":"s","text":"hm","type":"reasoning.text"},{"data":"a","index":0,"type":"reasoning.encrypted"},{"data":"b","index":0,"type":"reasoning.encrypted"}]`,
		},
		{"Gemini's signature", []string{`{"extra_content":{"google":{"thought_signature":"s"}}}`}, "extra_content.google.thought_signature", `"s"`},
		{"Mistral's parts", []string{`{"content":[{"type":"thinking","thinking":[{"type":"text","text":"hm"}]}]}`, `{"content":"hi"}`}, "content.[0.thinking.0.text,1.text]", `["hm","hi"]`},
		{"think tags", []string{`{"content":"<think>hm</think>\nhi"}`}, "content", `"<think>hm</think>\nhi"`},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			options, body := streaming(t, ms.ChatCompletions, deltaEvents(append(tt.deltas, callDelta)...)+doneEvent)
			client := mustNew(t, options)
			mustComplete(t, client, followUp(hello, mustComplete(t, client, hello)))
			if got := gjson.GetBytes(*body, "messages.2."+tt.path); got.String() != gjson.Parse(tt.want).String() {
				t.Errorf("got %s, want %s, in %s", got.Raw, tt.want, *body)
			}
		})
	}
}

func TestACallInTheTextIsToldFromTalkAboutCalls(t *testing.T) {
	const call = `{"name": "shell", "arguments": {"command": "ls"}}`
	for text, want := range map[string]bool{
		"<tool_call><function=shell><parameter=command>ls</parameter></function></tool_call>": true,
		"I will look. <tool_call>" + call + "</tool_call>":                                    true,
		"Next:\n<function=bash>ls</function>":                                                 true,
		`[TOOL_CALLS]shell[ARGS]{"command":"ls"}`:                                             true,
		"<｜tool▁calls▁begin｜><｜tool▁call▁begin｜>shell":                                        true,
		"<|tool_calls_section_begin|>functions.shell:0":                                       true,
		`<function_calls><invoke name="shell">`:                                               true,
		`[shell(command="ls")]`:                                                               true,
		call:                                                                                  true,
		"[" + call + "]":                                                                      true,
		"I will look.\n" + call:                                                               true,
		"I will look.\n```json\n" + call + "\n```":                                            true,
		"```xml\n<tool_call>" + call + "</tool_call>\n```":                                    true,

		"The parser now reads `<tool_call>` tags, as for shell.":            false,
		"The parser now reads <tool_call> tags.":                            false,
		"It takes\n```\n<tool_call>" + call + "</tool_call>\n```\nas well.": false,
		`{"name": "Ada", "parameters": 3}`:                                  false,
		`{"name": "shell", "count": 3}`:                                     false,
	} {
		if got := isCall(text, []tools.Definition{{Name: "shell"}}); got != want {
			t.Errorf("%q: got %t", text, got)
		}
	}
}
