package command

import (
	"bytes"
	"encoding/json"
	"io"
	"net"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// scriptedConn is a caller that has sent all that it will.
type scriptedConn struct {
	net.Conn
	sent     io.Reader
	received bytes.Buffer
}

func (c *scriptedConn) Read(p []byte) (int, error)  { return c.sent.Read(p) }
func (c *scriptedConn) Write(p []byte) (int, error) { return c.received.Write(p) }
func (*scriptedConn) Close() error                  { return nil }

func FuzzWhateverAProgramSendsIsAtMostOneCallAndGetsOneAnswer(f *testing.F) {
	f.Add([]byte(`{"tool":"finish_task","arguments":{"summary":"done"}}{"tool":"ask_user"}`))
	f.Add([]byte(`{"tool":1}`))
	f.Add([]byte("\xff"))
	f.Fuzz(func(t *testing.T, sent []byte) {
		conn, calls := &scriptedConn{sent: bytes.NewReader(sent)}, 0
		serve(t.Context(), conn, func(request) *pb.ToolOutput {
			calls++
			return &pb.ToolOutput{}
		})
		var answer response
		if err := json.Unmarshal(conn.received.Bytes(), &answer); err != nil || calls > 1 || answer.IsError != (calls == 0) {
			t.Errorf("after %d calls the answer is %q", calls, conn.received.String())
		}
	})
}
