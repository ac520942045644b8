package link

import (
	"bytes"
	"io"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

func FuzzAnAgentsOutputGivesAtMostOneMessageALine(f *testing.F) {
	f.Add([]byte(`{"jsonrpc":"2.0","id":1,"result":{}}` + "\n"))
	f.Add([]byte("noise{\"jsonrpc\":\"2.0\",\"method\":\"session/update\"}\r\n\uFEFF{"))
	f.Add([]byte(`{"jsonrpc":"2.0","id":{},"method":7}`))
	f.Fuzz(func(t *testing.T, output []byte) {
		lines := bytes.Count(output, []byte("\n")) + 1
		read(bytes.NewReader(output), 256, io.Discard, func(message jsonrpc.Message) {
			if lines--; lines < 0 || message == nil {
				t.Errorf("a message too many: %v", message)
			}
		})
	})
}
