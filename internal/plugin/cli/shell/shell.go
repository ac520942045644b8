// Package shell is the verb that opens a shell beside a run's agent.
package shell

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

const (
	// lease is how long the pod stays after a plugin that was killed, and renewEvery how often one that lives asks again.
	lease      = 10 * time.Minute
	renewEvery = 3 * time.Minute
	// releaseTimeout bounds the goodbye, which the lease makes optional.
	releaseTimeout = 5 * time.Second
)

// bestShell prefers bash, which not every image has.
var bestShell = []string{"sh", "-c", "command -v bash >/dev/null && exec bash; exec sh"}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	var timeout time.Duration
	command := &cobra.Command{
		Use:   "shell RUN [-- COMMAND...]",
		Short: "Open a shell in the agent's container",
		Long: `Open a shell in the agent's container, or run one command there. A run without a pod gets one back, with its files and without a model call.

The pod stays while the shell is open. What you change in the workspace is kept, and the agent sees it.`,
		Example: `  kubectl agentrun shell flaky-tests

  kubectl agentrun shell flaky-tests -- git -C app log --oneline -5`,
		ValidArgsFunction: s.CompleteRun,
		RunE: func(command *cobra.Command, args []string) error {
			program := bestShell
			if dash := command.ArgsLenAtDash(); dash >= 0 && dash < len(args) {
				args, program = args[:dash], args[dash:]
			}
			if err := session.Arguments(1, 1)(command, args); err != nil {
				return err
			}
			return open(command.Context(), s, args[0], program, timeout)
		},
	}
	command.Flags().DurationVar(&timeout, "timeout", 5*time.Minute, "How long to wait for the pod")
	return command
}

func open(ctx context.Context, s *session.Session, name string, program []string, timeout time.Duration) error {
	run, err := s.Run(ctx, name)
	if err != nil {
		return err
	}
	if err := checkCanHavePod(run); err != nil {
		return err
	}
	cluster, err := s.Client()
	if err != nil {
		return err
	}
	keeper := &keeper{cluster: cluster, run: run}
	if err := keeper.renew(ctx); err != nil {
		return fmt.Errorf("asking for the run's pod: %w", err)
	}
	first := keeper.request
	defer keeper.keepUntilDone(ctx)()

	if execution := run.Status.Execution; execution == nil || execution.State != v1.ExecutionRunning {
		output.Note(s.ErrOut, "Waiting for a pod with the files of %s…", run.Name)
	}
	pod, err := awaitPod(ctx, cluster, run, first, timeout)
	if err != nil {
		return err
	}
	return execute(ctx, s, types.NamespacedName{Namespace: run.Namespace, Name: pod}, program)
}

func checkCanHavePod(run *v1.AgentRun) error {
	switch status := run.Status; {
	case status.Phase == v1.PhaseCancelled || run.Spec.Cancel != "":
		return fmt.Errorf("%s is cancelled, and gets no pod. Fetch its files with: kubectl agentrun cp -n %s %[1]s:. DEST", run.Name, run.Namespace)
	case status.Phase.Done() && status.Execution == nil:
		return fmt.Errorf("%s never had a pod: %s", run.Name, display.Detail(run))
	}
	return nil
}

// awaitPod returns the name of a pod that is set up, and that the operator keeps for a request no older than ours.
func awaitPod(ctx context.Context, cluster client.WithWatch, run *v1.AgentRun, request string, timeout time.Duration) (string, error) {
	patient, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var failure error
	run, err := follow.Runs(cluster).One(patient, run, func(run *v1.AgentRun) bool {
		execution := run.Status.Execution
		if failure = checkCanHavePod(run); failure != nil || execution == nil || execution.KeptUntil < request {
			return failure != nil
		}
		atRest := run.Status.Phase.Done() || run.Status.Phase == v1.PhaseBlocked
		if execution.State == v1.ExecutionEnded && atRest {
			failure = fmt.Errorf("the pod %s did not get through its set-up: %s", execution.PodName, display.Line(execution.Loss))
		}
		return failure != nil || execution.State == v1.ExecutionRunning
	})
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return "", fmt.Errorf("%s has no pod after %s: see kubectl -n %s describe pods -l %s=%[1]s", run.Name, timeout, run.Namespace, v1.RunLabel)
	case err != nil || failure != nil:
		return "", errors.Join(err, failure)
	}
	return run.Status.Execution.PodName, nil
}

// keeper asks the operator to keep a run's pod.
type keeper struct {
	cluster client.WithWatch
	run     *v1.AgentRun
	// request is the annotation as last written. Later ones sort later.
	request string
}

func (k *keeper) renew(ctx context.Context) error {
	request := time.Now().Add(lease).UTC().Format("2006-01-02T15:04:05.000Z")
	// The UID keeps this from a later run of the same name.
	patch := fmt.Appendf(nil, `{"metadata":{"uid":%q,"annotations":{%q:%q}}}`, k.run.UID, v1.KeepPodAnnotation, request)
	err := k.cluster.Patch(ctx, k.run.DeepCopy(), client.RawPatch(types.MergePatchType, patch))
	if err == nil {
		k.request = request
	}
	return err
}

// keepUntilDone renews the request until the function that it returns withdraws it.
func (k *keeper) keepUntilDone(ctx context.Context) (done func()) {
	renewing, stop := context.WithCancel(ctx)
	stopped, withdrawn := make(chan struct{}), make(chan struct{}, 1)
	go func() {
		defer close(stopped)
		go k.watchRequest(renewing, withdrawn)
		for ticks := time.Tick(renewEvery); renewing.Err() == nil; {
			select {
			case <-ticks:
			case <-withdrawn:
			case <-renewing.Done():
				return
			}
			// The lease outlasts two renewals that fail.
			_ = k.renew(renewing)
		}
	}()
	return func() {
		stop()
		<-stopped
		k.release(ctx)
	}
}

// watchRequest signals whenever the run has no request, as after another shell on it has closed.
func (k *keeper) watchRequest(ctx context.Context, withdrawn chan<- struct{}) {
	// Without the watch, the next renewal mends it.
	_, _ = follow.Runs(k.cluster).One(ctx, k.run, func(run *v1.AgentRun) bool {
		if run.Annotations[v1.KeepPodAnnotation] == "" {
			select {
			case withdrawn <- struct{}{}:
			default:
			}
		}
		return false
	})
}

// release withdraws the request, unless another shell has made a later one.
func (k *keeper) release(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	const path = "/metadata/annotations/agentrun.dev~1keep-pod-until"
	patch := fmt.Appendf(nil, `[{"op":"test","path":%q,"value":%q},{"op":"remove","path":%[1]q}]`, path, k.request)
	_ = k.cluster.Patch(ctx, k.run.DeepCopy(), client.RawPatch(types.JSONPatchType, patch))
}
