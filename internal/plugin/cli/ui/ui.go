// Package ui is the verb that serves the dashboard.
package ui

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"time"

	"github.com/pkg/browser"
	"github.com/spf13/cobra"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/plugin/cli/output"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/dashboard"
	"agentrun.dev/agentrun/internal/plugin/dashboard/board"
	"agentrun.dev/agentrun/internal/plugin/dashboard/guard"
	"agentrun.dev/agentrun/internal/plugin/follow"
)

const (
	// usualPort is fixed, so that bookmarks last.
	usualPort     = 7378
	headerTimeout = 10 * time.Second
)

type server struct {
	*session.Session
	port                     uint16
	allNamespaces, noBrowser bool
}

// Command returns the verb.
func Command(s *session.Session) *cobra.Command {
	u := &server{Session: s}
	command := &cobra.Command{
		Use:   "ui [RUN]",
		Short: "Open the dashboard in a browser",
		Long:  "Serve the dashboard on this machine, with your own credentials, and open it in a browser. It runs until Ctrl-C.",
		Example: `  # The runs of every namespace
  kubectl agentrun ui -A

  # One run's page, for a browser of your choice
  kubectl agentrun ui flaky-tests --no-browser`,
		Args:              session.Arguments(0, 1),
		ValidArgsFunction: s.CompleteRun,
		RunE: func(command *cobra.Command, args []string) error {
			return u.run(command.Context(), args, command.Flags().Changed("port"))
		},
	}
	flags := command.Flags()
	flags.BoolVarP(&u.allNamespaces, "all-namespaces", "A", false, "Show the runs of every namespace")
	flags.Uint16Var(&u.port, "port", usualPort, "The port on 127.0.0.1, or 0 for any free one")
	flags.BoolVar(&u.noBrowser, "no-browser", false, "Only print the link")
	return command
}

func (u *server) run(ctx context.Context, args []string, portChosen bool) error {
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	path, err := u.firstPage(ctx, args)
	if err != nil {
		return err
	}
	site, err := u.newDashboard(ctx)
	if err != nil {
		return err
	}
	listener, err := u.listen(portChosen)
	if err != nil {
		return err
	}
	// No browser sends the fragment to a server.
	link := func(key string) string { return fmt.Sprintf("http://%s%s#key=%s", listener.Addr(), path, key) }
	g := guard.New(strconv.Itoa(listener.Addr().(*net.TCPAddr).Port), func(key string) {
		output.Note(u.ErrOut, "A browser has signed in. For another one:")
		_, _ = fmt.Fprintln(u.Out, link(key))
	})
	output.Note(u.ErrOut, "Serving the dashboard until Ctrl-C. This link signs one browser in:")
	_, _ = fmt.Fprintln(u.Out, link(g.Key()))
	if !u.noBrowser {
		go u.open(link(g.Key()))
	}
	web := &http.Server{Handler: site.Handler(g), ReadHeaderTimeout: headerTimeout, BaseContext: func(net.Listener) context.Context { return ctx }}
	context.AfterFunc(ctx, func() { _ = web.Close() })
	err = web.Serve(listener)
	return cmp.Or(context.Cause(ctx), err)
}

func (u *server) firstPage(ctx context.Context, args []string) (string, error) {
	if len(args) == 0 {
		return "/", nil
	}
	run, err := u.Run(ctx, args[0])
	if err != nil {
		return "", err
	}
	return dashboard.RunPath(run.Namespace, run.Name), nil
}

func (u *server) newDashboard(ctx context.Context) (*dashboard.Dashboard, error) {
	cluster, namespace, err := u.Connect()
	if err != nil {
		return nil, err
	}
	if u.allNamespaces {
		namespace = ""
	}
	kubeconfig, err := u.Kubectl.ToRawKubeConfigLoader().RawConfig()
	if err != nil {
		return nil, err
	}
	runs, err := board.Open(ctx, follow.Runs(cluster, client.InNamespace(namespace)))
	return &dashboard.Dashboard{
		Board: runs, Cluster: cluster, Connect: u.Gateway,
		Context: cmp.Or(*u.Kubectl.Context, kubeconfig.CurrentContext), Namespace: namespace,
	}, err
}

func (u *server) listen(portChosen bool) (net.Listener, error) {
	listener, err := net.Listen("tcp", fmt.Sprintf("127.0.0.1:%d", u.port))
	switch {
	case err == nil:
		return listener, nil
	case portChosen:
		return nil, fmt.Errorf("--port: %w", err)
	}
	output.Note(u.ErrOut, "Port %d is taken, so bookmarks of this dashboard will not last. Choose another with --port.", u.port)
	return net.Listen("tcp", "127.0.0.1:0")
}

func (u *server) open(link string) {
	browser.Stdout = u.ErrOut
	if err := browser.OpenURL(link); err != nil {
		output.Note(u.ErrOut, "Cannot open a browser, so open the link yourself: %v", err)
	}
}
