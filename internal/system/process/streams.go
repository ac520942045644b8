//go:build unix

package process

import (
	"cmp"
	"io"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"
)

const (
	// lateOutput is how long a pipe that is still held is read after the exit.
	lateOutput = 50 * time.Millisecond
	// maxPipeBytes is the most that a pipe can hold.
	maxPipeBytes = 1 << 20
)

// streams are a program's pipes. With os/exec's own, Wait either blocks until
// every background process has closed them, or breaks them under it.
type streams struct {
	// closeAtExit holds the program's ends, and ours of its input.
	closeAtExit []*os.File
	outputs     []*os.File
	copying     sync.WaitGroup
}

func (s *streams) attach(cmd *exec.Cmd, command Command) (err error) {
	if command.Input != nil {
		cmd.Stdin = command.Input
	} else if len(command.Stdin) > 0 {
		if cmd.Stdin, err = s.input(command.Stdin); err != nil {
			return err
		}
	}
	if cmd.Stdout, err = s.output(cmp.Or(command.Stdout, io.Discard)); err != nil {
		return err
	}
	cmd.Stderr = cmd.Stdout
	if command.Stderr != nil {
		cmd.Stderr, err = s.output(command.Stderr)
	}
	return err
}

func (s *streams) input(data []byte) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.closeAtExit = append(s.closeAtExit, r, w)
	go func() {
		// A program need not read its input.
		_, _ = w.Write(data)
		_ = w.Close()
	}()
	return r, nil
}

func (s *streams) output(to io.Writer) (*os.File, error) {
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	s.closeAtExit = append(s.closeAtExit, w)
	s.outputs = append(s.outputs, r)
	s.copying.Add(1)
	go func() {
		if _, err := io.Copy(to, r); os.IsTimeout(err) {
			_ = r.SetReadDeadline(time.Time{})
			_, _ = to.Write(buffered(r))
		}
		s.copying.Done()
		// Reading on spares background processes a SIGPIPE.
		_, _ = io.Copy(io.Discard, r)
		_ = r.Close()
	}()
	return w, nil
}

// finish returns once all that the program itself wrote has been copied.
func (s *streams) finish() {
	for _, r := range s.outputs {
		_ = r.SetReadDeadline(time.Now().Add(lateOutput))
	}
	for _, file := range s.closeAtExit {
		_ = file.Close()
	}
	s.copying.Wait()
}

// buffered returns what a pipe holds now, without waiting for more.
func buffered(pipe *os.File) []byte {
	conn, err := pipe.SyscallConn()
	if err != nil {
		return nil
	}
	data := make([]byte, maxPipeBytes)
	var n int
	_ = conn.Read(func(fd uintptr) bool {
		n, _ = syscall.Read(int(fd), data)
		return true
	})
	return data[:max(n, 0)]
}
