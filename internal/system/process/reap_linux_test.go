package process_test

import (
	"context"
	"errors"
	"log"
	"os"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/system/process"
)

const asInitVariable = "TEST_AS_INIT"

func init() { runtime.LockOSThread() }

func TestMain(m *testing.M) {
	if os.Getenv(asInitVariable) == "" {
		m.Run()
		return
	}
	process.ReapDuring(leaveOrphans)
}

func leaveOrphans() {
	for range 100 {
		var output strings.Builder
		result, err := process.Run(context.Background(), process.Command{Args: shell("true & echo $!; exit 7"), Stdout: &output})
		if err != nil || result.ExitCode != 7 {
			log.Fatalf("the exit status was taken: %+v, %v", result, err)
		}
		orphan, err := strconv.Atoi(strings.TrimSpace(output.String()))
		if err != nil {
			log.Fatal(err)
		}
		// A zombie can be signalled until it is reaped.
		for deadline := time.Now().Add(10 * time.Second); !errors.Is(syscall.Kill(orphan, 0), syscall.ESRCH); time.Sleep(time.Millisecond) {
			if time.Now().After(deadline) {
				log.Fatal("an orphan was not reaped")
			}
		}
	}
}

func TestPID1ReapsOrphansAndLeavesItsOwnChildrenAlone(t *testing.T) {
	var output strings.Builder
	cmd := exec.Command(os.Args[0])
	cmd.Env, cmd.Stderr = append(os.Environ(), asInitVariable+"=1"), &output
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWPID | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Getuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getgid(), Size: 1}},
	}
	if err := cmd.Start(); err != nil {
		t.Skipf("this machine allows no new PID namespace: %v", err)
	}
	if err := cmd.Wait(); err != nil {
		t.Errorf("%v: %s", err, output.String())
	}
}
