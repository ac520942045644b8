// Command forgedemo shows a trigger's whole job on a Gitea that it starts. It applies the manifest that it is given,
// plays CI and the maintainer, and prints what happens. `make demo-forge` runs it on the throw-away cluster.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/gitea"
	"agentrun.dev/agentrun/internal/protocol/repourl"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
)

const (
	// name is that of the manifest's trigger, template and Secret.
	name = "greeter"
	// runName is that of the run for the repository's first issue.
	runName = name + "-1"
	// placeholder is the repository's address in the manifest.
	placeholder = "http://gitea.example.com:3000/team/app"
	patience    = 10 * time.Minute
)

func main() {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	err := run(ctx, os.Getenv("AGENTRUN_TEST_HOST"), os.Args[1:])
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "error:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, host string, args []string) error {
	if host == "" || len(args) != 1 {
		return errors.New("this runs only on the throw-away cluster: use make demo-forge")
	}
	manifest, err := os.ReadFile(args[0])
	if err != nil {
		return err
	}
	fmt.Println("==> Starting Gitea")
	server, err := giteaserver.Start(host, 50)
	if err != nil {
		return err
	}
	defer server.Close()
	ctx, stop := context.WithTimeoutCause(ctx, patience, errors.New("the run has stopped changing. See: hack/cluster.sh exec kubectl describe agentrun "+runName))
	defer stop()
	ctx, fail := context.WithCancelCause(ctx)
	defer fail(nil)

	repo := server.NewRepository(failure(fail))
	for path, content := range files {
		repo.Commit(forgetest.Writer, "main", path, content)
	}
	address, err := repourl.Parse(repo.URL())
	if err = errors.Join(err, context.Cause(ctx)); err != nil {
		return err
	}
	// The trigger would be left without its forge. The run stays, to be looked at.
	defer func() { _, _ = kubectl(context.WithoutCancel(ctx), "", "delete", "agenttrigger/"+name, "secret/"+name) }()
	if err := install(ctx, strings.ReplaceAll(string(manifest), placeholder, repo.URL()), repo.Token()); err != nil {
		return err
	}
	client := gitea.New(forge.Options{Repository: address, Token: func(context.Context) (string, error) { return repo.Token(), nil }})
	if err := (&demo{repo: repo, forge: client, printed: map[string]string{}}).play(ctx); err != nil {
		return err
	}
	fmt.Printf(`
Gitea stops now. The cluster is still up, and has the run. Next:
  hack/cluster.sh exec bin/kubectl-agentrun logs %s   what the agent heard and did, turn by turn
  hack/cluster.sh down                                       remove the cluster
`, runName)
	return nil
}

// failure ends the demo at the first thing that Gitea refuses.
type failure context.CancelCauseFunc

func (failure) Helper() {}

func (f failure) Fatalf(format string, args ...any) { f(fmt.Errorf(format, args...)) }

// install first removes what an earlier demo has left.
func install(ctx context.Context, manifest, token string) error {
	fmt.Println("==> Applying the template and the trigger")
	for _, step := range []struct{ input, args string }{
		{"", "delete --ignore-not-found --cascade=foreground agenttrigger/" + name + " agentrun/" + runName + " secret/" + name},
		{token, "create secret generic " + name + " --from-file token=/dev/stdin"},
		{manifest, "apply -f -"},
		{"", "wait --for condition=Ready --timeout 2m agenttrigger/" + name},
	} {
		if _, err := kubectl(ctx, step.input, strings.Fields(step.args)...); err != nil {
			return err
		}
	}
	return nil
}

func kubectl(ctx context.Context, input string, args ...string) (string, error) {
	command := exec.CommandContext(ctx, "kubectl", args...)
	command.Stdin = strings.NewReader(input)
	return output(command)
}

func output(command *exec.Cmd) (string, error) {
	said, err := command.CombinedOutput()
	if err != nil {
		return "", fmt.Errorf("%s: %w: %s", command, err, said)
	}
	return string(said), nil
}
