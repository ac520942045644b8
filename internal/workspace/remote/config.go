package remote

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/system/process"
	"agentrun.dev/agentrun/internal/workspace/gitcmd"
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
	Repositories        Repositories
	UserName, UserEmail string
	// Helper is a command that calls RunHelper with its further arguments.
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
	if len(s.Repositories) > 0 {
		if isSystem, err = knowsConfigSystem(ctx); err != nil {
			return nil, err
		}
	}
	if isSystem {
		c.set("include", "", "path", cmp.Or(os.Getenv("GIT_CONFIG_SYSTEM"), "/etc/gitconfig"))
	} else {
		env = append(env, "GIT_CONFIG_PARAMETERS="+process.ShellQuote("include.path="+file))
	}
	c.setDefaults(s)
	if err := c.setAccess(s); err != nil {
		return nil, err
	}
	return env, os.WriteFile(file, []byte(c.String()), 0o600)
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

func (c *config) setAccess(s Settings) error {
	if len(s.Repositories) == 0 {
		return nil
	}
	list, err := json.Marshal(s.Repositories)
	if err != nil {
		return err
	}
	listFile := filepath.Join(s.StateDir, "repositories.json")
	var helper string
	for _, word := range append(slices.Clip(s.Helper), listFile) {
		helper += process.ShellQuote(word) + " "
	}
	// Of equal matches git takes the last, so the first repository's host has to come last.
	for i, r := range slices.Backward(s.Repositories) {
		if r.Address.Scheme == schemeSSH || r.Secret.value(keyPrivateKey) != "" {
			c.set("core", "", "sshCommand", helper+roleSSH)
			c.set("ssh", "", "variant", schemeSSH)
		}
		if r.Secret == "" || r.Address.Host == "" {
			continue
		}
		// The empty value drops the image's helpers, which git would tell the password.
		c.set("credential", r.origin(), "helper", "")
		c.set("credential", r.origin(), "helper", "!"+helper+roleCredential)
		c.set("credential", r.origin(), "useHttpPath", "true")
		if err := c.setCA(r, filepath.Join(s.StateDir, fmt.Sprintf("ca-%d.crt", i))); err != nil {
			return err
		}
	}
	return os.WriteFile(listFile, list, 0o600)
}

func (c *config) setCA(r Repository, spareFile string) error {
	file, certificates := r.Secret.file(keyCA), r.Secret.raw(keyCA)
	if certificates == "" {
		return nil
	}
	// git-lfs stumbles on the mark. The copy lasts for the execution.
	if strings.HasPrefix(certificates, byteOrderMark) {
		file = spareFile
		if err := os.WriteFile(file, []byte(r.Secret.value(keyCA)+"\n"), 0o600); err != nil {
			return err
		}
	}
	c.set("http", r.origin()+"/", "sslCAInfo", file)
	if r.Address.isHTTP() {
		c.set("http", r.URL, "sslCAInfo", file)
	}
	return nil
}

// origin returns the start of the HTTP URLs that the repository's Secret serves.
func (r Repository) origin() string {
	a := r.Address
	if !a.isHTTP() {
		a = NewAddress(schemeHTTPS, a.Host, "", "")
	}
	return a.Scheme + "://" + strings.TrimSuffix(net.JoinHostPort(a.Host, a.Port), ":"+defaultPorts[a.Scheme])
}
