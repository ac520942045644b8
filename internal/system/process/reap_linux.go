package process

import (
	"os"
	"os/signal"

	"golang.org/x/sys/unix"
)

// ReapDuring calls work, and meanwhile reaps orphans if this process is PID 1.
// The caller must be locked to the main thread, which only an init function
// that calls runtime.LockOSThread can arrange.
//
// The kernel gives orphans to the main thread, and any other child to the thread
// that started it. Since work runs elsewhere, waiting for this thread's children
// alone never takes an exit status from os/exec.
func ReapDuring(work func()) {
	if os.Getpid() != 1 {
		work()
		return
	}
	exits := make(chan os.Signal, 1)
	signal.Notify(exits, unix.SIGCHLD)
	defer signal.Stop(exits)

	done := make(chan struct{})
	go func() {
		defer close(done)
		work()
	}()
	for {
		select {
		case <-done:
			return
		case <-exits:
			reapOrphans()
		}
	}
}

func reapOrphans() {
	for {
		if pid, _ := unix.Wait4(-1, nil, unix.WNOHANG|unix.WNOTHREAD, nil); pid <= 0 {
			return
		}
	}
}
