package shell

import (
	"context"
	"errors"
	"net/http"
	"os"
	"time"

	"golang.org/x/term"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/scheme"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	"k8s.io/client-go/util/exec"
	"k8s.io/streaming/pkg/httpstream"

	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
)

// agentContainer is the name that users' pod templates rely on too.
const agentContainer = "agent"

// execute runs a program in the agent's container, on a terminal if the user is at one, and ends as it does.
func execute(ctx context.Context, s *session.Session, pod types.NamespacedName, program []string) error {
	config, err := s.Config()
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	streams := remotecommand.StreamOptions{Stdin: s.In, Stdout: s.Out, Stderr: s.ErrOut}
	in, inIsFile := s.In.(*os.File)
	out, outIsFile := s.Out.(*os.File)
	if inIsFile && outIsFile && output.Interactive(in) && output.Interactive(out) {
		cooked, err := term.MakeRaw(int(in.Fd()))
		if err != nil {
			return err
		}
		defer func() { _ = term.Restore(int(in.Fd()), cooked) }()
		streams.Tty, streams.Stderr, streams.TerminalSizeQueue = true, nil, &sizes{terminal: out, done: ctx.Done()}
	}
	executor, err := newExecutor(config, pod, &corev1.PodExecOptions{
		Container: agentContainer, Command: program, Stdin: true, Stdout: true, Stderr: !streams.Tty, TTY: streams.Tty,
	})
	if err != nil {
		return err
	}
	err = executor.StreamWithContext(ctx, streams)
	if exit, ok := errors.AsType[exec.CodeExitError](err); ok {
		return session.ExitError{Status: exit.Code}
	}
	return err
}

// newExecutor tries WebSockets and then SPDY, as kubectl does.
func newExecutor(config *rest.Config, pod types.NamespacedName, options *corev1.PodExecOptions) (remotecommand.Executor, error) {
	core, err := typedcorev1.NewForConfig(config)
	if err != nil {
		return nil, err
	}
	address := core.RESTClient().Post().Namespace(pod.Namespace).Resource("pods").Name(pod.Name).SubResource("exec").
		VersionedParams(options, scheme.ParameterCodec).URL()
	websocket, websocketErr := remotecommand.NewWebSocketExecutor(config, http.MethodGet, address.String())
	legacy, legacyErr := remotecommand.NewSPDYExecutor(config, http.MethodPost, address)
	if err := errors.Join(websocketErr, legacyErr); err != nil {
		return nil, err
	}
	return remotecommand.NewFallbackExecutor(websocket, legacy, func(err error) bool {
		return httpstream.IsUpgradeFailure(err) || httpstream.IsHTTPSProxyError(err)
	})
}

// lookEvery is how often a terminal's size is read. Windows has no signal for a change.
const lookEvery = 250 * time.Millisecond

// sizes tells the container of each new size of the user's terminal.
type sizes struct {
	terminal *os.File
	done     <-chan struct{}
	last     remotecommand.TerminalSize
}

func (s *sizes) Next() *remotecommand.TerminalSize {
	for {
		width, height, err := term.GetSize(int(s.terminal.Fd()))
		if size := (remotecommand.TerminalSize{Width: uint16(width), Height: uint16(height)}); err == nil && size != s.last {
			s.last = size
			return &size
		}
		select {
		case <-time.After(lookEvery):
		case <-s.done:
			return nil
		}
	}
}
