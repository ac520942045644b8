package remote

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// The identity of a run that has not set one.
const (
	defaultUserName  = "agentrun"
	defaultUserEmail = "agentrun@localhost"
)

// Settings says how git is to behave for the agent.
type Settings struct {
	// Workspace is the workspace, and StateDir gets the configuration's files.
	Workspace, StateDir string
	// Proxy is nil if the run has no repositories.
	Proxy               *pb.GitProxy
	UserName, UserEmail string
	// Helper is a command that calls gitssh.Relay with its further arguments.
	Helper []string
}

// Configure writes git's configuration, and returns the variables that put it to
// use. It stands in for the system's, so that the agent's own settings win over it.
func Configure(ctx context.Context, s Settings) (env []string, err error) {
	if err := os.MkdirAll(s.StateDir, 0o700); err != nil {
		return nil, err
	}
	file := filepath.Join(s.StateDir, "gitconfig")
	env = []string{"GIT_CONFIG_SYSTEM=" + file, "GIT_CONFIG_NOSYSTEM=0", "GIT_TERMINAL_PROMPT=0"}
	var c config
	isSystem := true
	if s.Proxy != nil {
		if isSystem, err = knowsConfigSystem(ctx); err != nil {
			return nil, err
		}
	}
	if isSystem {
		c.set("include", "", "path", systemConfig(file))
	} else {
		env = append(env, "GIT_CONFIG_PARAMETERS="+process.ShellQuote("include.path="+file))
	}
	c.setDefaults(s)
	c.setProxy(s)
	return env, os.WriteFile(file, []byte(c.String()), 0o600)
}

// systemConfig returns the file that own stands in for. A pod's spec names own, for kubectl exec.
func systemConfig(own string) string {
	if file := os.Getenv("GIT_CONFIG_SYSTEM"); file != "" && file != own {
		return file
	}
	return "/etc/gitconfig"
}

// knowsConfigSystem reports whether git is 2.32 or later.
func knowsConfigSystem(ctx context.Context) (bool, error) {
	var output strings.Builder
	if err := (gitcmd.Git{}).Run(ctx, nil, &output, "version"); err != nil {
		return false, err
	}
	var major, minor int
	// What can't be read counts as old, since the old way works everywhere.
	_, _ = fmt.Sscanf(output.String(), "git version %d.%d", &major, &minor)
	return slices.Compare([]int{major, minor}, []int{2, 32}) >= 0, nil
}

// config is the text of a git configuration file.
type config struct{ strings.Builder }

var configQuoter = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

func (c *config) set(section, subsection, key, value string) {
	if subsection != "" {
		section += ` "` + configQuoter.Replace(subsection) + `"`
	}
	fmt.Fprintf(c, "[%s]\n\t%s = \"%s\"\n", section, key, configQuoter.Replace(value))
}

func (c *config) setDefaults(s Settings) {
	c.set("user", "", "name", cmp.Or(s.UserName, defaultUserName))
	c.set("user", "", "email", cmp.Or(s.UserEmail, defaultUserEmail))
	// Nobody is there to edit a message, as for git rebase --continue.
	c.set("core", "", "editor", "true")
	// The volume's top directory belongs to root.
	c.set("safe", "", "directory", s.Workspace)
	// In the background, these would move objects while a checkpoint reads them.
	c.set("gc", "", "autoDetach", "false")
	c.set("maintenance", "", "autoDetach", "false")
	// Debian's git does not read this variable, which names the company's CA too.
	if file := os.Getenv("SSL_CERT_FILE"); file != "" {
		c.set("http", "", "sslCAInfo", file)
	}
	if hasLFS() {
		c.set("filter", "lfs", "clean", "git-lfs clean -- %f")
		c.set("filter", "lfs", "smudge", "git-lfs smudge -- %f")
		c.set("filter", "lfs", "process", "git-lfs filter-process")
		c.set("filter", "lfs", "required", "true")
	}
}

func hasLFS() bool {
	_, err := exec.LookPath("git-lfs")
	return err == nil
}

func (c *config) setProxy(s Settings) {
	if s.Proxy == nil {
		return
	}
	rewrites := s.Proxy.GetRewrites()
	for _, prefix := range slices.Sorted(maps.Keys(rewrites)) {
		c.set("url", rewrites[prefix], "insteadOf", prefix)
	}
	// The loopback interface is not reached through the installation's proxy.
	c.set("http", "http://"+s.Proxy.GetAddress(), "proxy", "")
	c.set("lfs", "http://"+s.Proxy.GetAddress(), "locksverify", "false")
	if s.Proxy.GetSsh() {
		var words []string
		for _, word := range append(slices.Clip(s.Helper), s.Proxy.GetAddress()) {
			words = append(words, process.ShellQuote(word))
		}
		c.set("core", "", "sshCommand", strings.Join(words, " "))
		c.set("ssh", "", "variant", schemeSSH)
	}
}
