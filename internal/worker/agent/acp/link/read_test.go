package link

import (
	"io"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
)

const ping = `{"jsonrpc":"2.0","method":"ping"}`

func TestReadPartsMessagesFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		stream, noise string
		messages      int
	}{
		"a BOM, CRLF and blank lines are no noise": {"\uFEFF" + ping + "\r\n\r\n  " + ping, "", 2},
		"noise may run into a message":             {"Loading..." + ping + "\n", "Loading...\n", 1},
		"JSON that is no message is noise":         {`{"level":"info"}` + "\n" + ping, `{"level":"info"}` + "\n", 1},
		"a line over the limit is passed over":     {strings.Repeat("x", 9999) + "\n" + ping, "[a line of 10000 bytes, where the limit is 100]\n", 1},
	} {
		t.Run(name, func(t *testing.T) {
			var noise strings.Builder
			var messages int
			read(strings.NewReader(c.stream), 100, &noise, func(jsonrpc.Message) { messages++ })
			if messages != c.messages || noise.String() != c.noise {
				t.Errorf("got %d messages and the noise %q", messages, noise.String())
			}
		})
	}
}

func FuzzAMessageIsReadWhateverCameBefore(f *testing.F) {
	f.Add(`{"jsonrpc":"2.0","id":`)
	f.Add("\xff\x00{")
	f.Fuzz(func(t *testing.T, before string) {
		var last jsonrpc.Message
		read(strings.NewReader(before+"\n"+ping), 100, io.Discard, func(message jsonrpc.Message) { last = message })
		if request, ok := last.(*jsonrpc.Request); !ok || request.Method != "ping" {
			t.Errorf("the last message is %v", last)
		}
	})
}
