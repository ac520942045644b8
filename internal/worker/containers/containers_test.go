package containers

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/sandbox"
	"agentrun.dev/agentrun/internal/system/process"
)

func listen(t *testing.T) (*Listener, string) {
	// A socket's path must be short.
	dir, err := os.MkdirTemp("", "pod")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	socket := filepath.Join(dir, "s")
	listener, err := Listen(socket)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(listener.Close)
	return listener, socket
}

func TestOnlyTheFirstConnectionIsTaken(t *testing.T) {
	listener, socket := listen(t)
	first, err := sandbox.Dial(t.Context(), socket)
	if err != nil {
		t.Fatal(err)
	}
	defer first.Close()
	if _, err := listener.Await(t.Context()); err != nil {
		t.Fatal(err)
	}
	if second, err := net.Dial("unix", socket); err == nil {
		t.Errorf("a second connection was taken: %v", second.Close())
	}
}

func TestASandboxThatStartsAfterTheWorkerHasLeftDoesNotWait(t *testing.T) {
	listener, socket := listen(t)
	listener.Close()
	if _, err := sandbox.Dial(t.Context(), socket); !errors.Is(err, sandbox.ErrWorkerGone) {
		t.Errorf("got %v", err)
	}
}

func TestTheLogWaitsForALateContainerAndSaysWhatDidNotFit(t *testing.T) {
	listener, socket := listen(t)
	log := NewLog(listener)
	for _, text := range []string{"first\n", strings.Repeat("x", maxQueuedBytes), "lost\n"} {
		_, _ = log.Write([]byte(text))
	}
	conn, err := sandbox.Dial(t.Context(), socket)
	if err != nil {
		t.Fatal(err)
	}
	shown := process.NewBuffer(1<<10, 0)
	go sandbox.Serve(conn, sandbox.Options{Log: shown})
	<-listener.accepted
	log.Close()
	<-log.sent
	if got := shown.String(); got != "first\n"+gapNote {
		t.Errorf("got %q", got)
	}
}
