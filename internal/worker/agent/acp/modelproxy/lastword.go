package modelproxy

import (
	"crypto/rand"
	"net/http"
	"strings"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// LastWord is what the proxy answers in a model's place to end an agent's turn.
// A cancellation would tell the model that a user objected, and makes Gemini CLI
// forget the whole turn.
const LastWord = "(Pausing here.)"

// The shortest streams that say $text and stop.
const (
	anthropicStream = `event: message_start
data: {"type":"message_start","message":{"id":"$id","type":"message","role":"assistant","model":$model,"content":[],"usage":{"input_tokens":0,"output_tokens":0}}}

event: content_block_start
data: {"type":"content_block_start","index":0,"content_block":{"type":"text","text":""}}

event: content_block_delta
data: {"type":"content_block_delta","index":0,"delta":{"type":"text_delta","text":"$text"}}

event: content_block_stop
data: {"type":"content_block_stop","index":0}

event: message_delta
data: {"type":"message_delta","delta":{"stop_reason":"end_turn"},"usage":{"output_tokens":0}}

event: message_stop
data: {"type":"message_stop"}

`
	responsesItem   = `{"type":"message","id":"$id","role":"assistant","status":"completed","content":[{"type":"output_text","text":"$text","annotations":[]}]}`
	responsesStream = `event: response.output_item.added
data: {"type":"response.output_item.added","output_index":0,"item":{"type":"message","id":"$id","role":"assistant","content":[]}}

event: response.output_text.delta
data: {"type":"response.output_text.delta","output_index":0,"content_index":0,"item_id":"$id","delta":"$text"}

event: response.output_item.done
data: {"type":"response.output_item.done","output_index":0,"item":` + responsesItem + `}

event: response.completed
data: {"type":"response.completed","response":{"id":"resp_$id","status":"completed","output":[` + responsesItem + `],"usage":{"input_tokens":0,"output_tokens":0,"total_tokens":0}}}

`
	chatStream = `data: {"id":"$id","object":"chat.completion.chunk","model":$model,"choices":[{"index":0,"delta":{"role":"assistant","content":"$text"},"finish_reason":"stop"}]}

data: [DONE]

`
	geminiStream = `data: {"candidates":[{"content":{"role":"model","parts":[{"text":"$text"}]},"finishReason":"STOP"}]}

`
)

func writeLastWord(w http.ResponseWriter, api pb.ModelConfig_Api, quotedModel string) {
	stream := map[pb.ModelConfig_Api]string{
		pb.ModelConfig_API_ANTHROPIC_MESSAGES:      anthropicStream,
		pb.ModelConfig_API_OPENAI_RESPONSES:        responsesStream,
		pb.ModelConfig_API_OPENAI_CHAT_COMPLETIONS: chatStream,
		pb.ModelConfig_API_GOOGLE_GEMINI:           geminiStream,
	}[api]
	w.Header().Set("Content-Type", "text/event-stream")
	_, _ = strings.NewReplacer("$text", LastWord, "$id", "msg_"+rand.Text(), "$model", quotedModel).WriteString(w, stream)
}
