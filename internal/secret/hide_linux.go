package secret

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"strconv"

	"golang.org/x/sys/unix"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
)

// wipeInitialEnvironment zeroes the secret variables in the memory that
// /proc/PID/environ shows. Unsetenv changes only the Go runtime's copy.
func wipeInitialEnvironment() (err error) {
	start, end, err := environmentBounds()
	if err != nil {
		return fmt.Errorf("finding the initial environment: %w", err)
	}
	memory, err := os.OpenFile("/proc/self/mem", os.O_RDWR, 0)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, memory.Close()) }()

	block := make([]byte, end-start)
	if _, err := memory.ReadAt(block, start); err != nil {
		return err
	}
	for variable := range bytes.SplitSeq(block, []byte{0}) {
		if bytes.HasPrefix(variable, []byte(workerenv.SecretPrefix)) {
			clear(variable)
		}
	}
	_, err = memory.WriteAt(block, start)
	return err
}

// environmentBounds returns the fields env_start and env_end of proc_pid_stat(5).
func environmentBounds() (start, end int64, err error) {
	stat, err := os.ReadFile("/proc/self/stat")
	if err != nil {
		return 0, 0, err
	}
	// The second field, the command's name in brackets, may hold spaces.
	const firstField, envStartField = 3, 50
	fields := bytes.Fields(stat[bytes.LastIndexByte(stat, ')')+1:])
	const i = envStartField - firstField
	if len(fields) > i+1 {
		start, _ = strconv.ParseInt(string(fields[i]), 10, 64)
		end, _ = strconv.ParseInt(string(fields[i+1]), 10, 64)
	}
	if start <= 0 || end <= start {
		return 0, 0, errors.New("this kernel does not say where it is")
	}
	return start, end, nil
}

// forbidInspection stops any process without CAP_SYS_PTRACE, even one of root's,
// from tracing this one or reading its memory.
func forbidInspection() error {
	return os.NewSyscallError("prctl", unix.Prctl(unix.PR_SET_DUMPABLE, 0, 0, 0, 0))
}
