//go:build e2e

package plugin

import (
	"io"
	"net"
	"os"
	"os/exec"
	"strings"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/gitserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

// sh runs a script in the user's folder, and returns its output.
func (u user) sh(script string) string {
	u.t.Helper()
	command := exec.Command("sh", "-ec", script)
	command.Dir, command.Env = u.dir, u.env
	output, err := command.CombinedOutput()
	if err != nil {
		u.t.Fatalf("%s: %v\n%s", script, err, output)
	}
	return string(output)
}

func (u user) inFolder() user {
	u.dir = u.t.TempDir()
	u.sh("git config --global user.name User; git config --global user.email user@example.com")
	return u
}

// inCheckout returns the user in a repository without a remote.
func (u user) inCheckout() user {
	u = u.inFolder()
	u.sh("git init -q -b main; echo An app. >README; git add .; git commit -qm First")
	return u
}

// inClone returns the user in a clone of a private repository, and how a run clones it.
func (u user) inClone() (user, v1.Repository) {
	forge := gitserver.NewRepositories(u.t)
	forge.Create("app", map[string]string{"README": "An app.\n", "old": "old\n", ".gitignore": "build/\n"})
	server := forge.StartHTTPS(net.JoinHostPort(u.Host, "0"), "made-up-git-token")
	u.Secret("git", map[string]string{"token": "made-up-git-token", "ca.crt": server.CA})
	u = u.inFolder().with("GIT_SSL_CAINFO=" + u.file(server.CA))
	u.sh("git clone -q " + strings.Replace(server.URL("app"), "//", "//me:made-up-git-token@", 1) + " .")
	return u, v1.Repository{URL: server.URL("app"), SecretName: "git"}
}

// withSession gives the folder a session that a real tool once wrote, with another first prompt.
func (u user) withSession(tool, sample, prompt string) {
	content, err := os.ReadFile(harness.InRepository("internal/plugin/handoff/conversation/testdata/" + tool + "-" + sample + ".jsonl"))
	must(u.t, err)
	file := u.file(strings.NewReplacer("/home/user/project", u.dir, "Write a greeting.", prompt).Replace(string(content)))
	folder := map[string]string{"claude": "~/.claude/projects/p", "codex": "~/.codex/sessions/2027/01/02"}[tool]
	u.sh("mkdir -p " + folder + "; cp '" + file + "' " + folder + "/rollout-1.jsonl")
}

func (u user) localArgs(model *harness.Model, args ...string) []string {
	return append([]string{"local", "--base-url", model.Spec.BaseURL, "--model", model.Name, "--api-key-file", u.file(modelserver.Key)}, args...)
}

// chat is kubectl agentrun local, with a pipe to type into.
type chat struct {
	*process
	keys io.Writer
}

func (u user) chat(model *harness.Model, args ...string) chat {
	reader, writer, err := os.Pipe()
	must(u.t, err)
	u.t.Cleanup(func() { _, _ = reader.Close(), writer.Close() })
	u.keyboard = reader
	return chat{u.start(u.localArgs(model, args...)...), writer}
}

func (c chat) types(line string) chat {
	_, err := io.WriteString(c.keys, line+"\n")
	must(c.t, err)
	return c
}
