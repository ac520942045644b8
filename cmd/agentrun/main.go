// Command agentrun is a run's worker, its sandbox, and the tools of a command agent.
package main

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spf13/cobra"

	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/system/version"
	"agentrun.dev/agentrun/internal/worker"
)

// Only here can main be tied to the main thread, which reaping orphans needs.
func init() { runtime.LockOSThread() }

func main() {
	process.ReapDuring(func() {
		if command, err := newRootCommand().ExecuteC(); err != nil {
			fmt.Fprintf(os.Stderr, "%s: %v\n", command.CommandPath(), err)
			if command.Name() == "worker" || command.Name() == "sandbox" {
				worker.ExplainExit(err)
			}
			os.Exit(1)
		}
	})
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:               "agentrun",
		Short:             "The worker of an AgentRun, and the tools of a command agent",
		SilenceErrors:     true,
		SilenceUsage:      true,
		CompletionOptions: cobra.CompletionOptions{DisableDefaultCmd: true},
	}
	root.AddCommand(newWorkerCommand(runWorker), newSandboxCommand(), newGitHelperCommand(), newRelayCommand())
	root.AddCommand(newListenCommand())
	root.AddCommand(newToolCommands()...)
	root.AddCommand(newForgeCommands()...)
	version.AddTo(root)
	return root
}
