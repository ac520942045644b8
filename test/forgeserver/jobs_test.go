//go:build e2e

package forgeserver_test

import (
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgeserver"
	"agentrun.dev/agentrun/test/forgetest"
)

func jobsComeWithTheirLogs(t *testing.T, repository *forgeserver.Repository, newClient func(forge.Options) forge.Client) {
	client := newClient(forgetest.Options(t, repository.URL(), repository.Token()))
	commit, log := repository.Commit(forgetest.Agent, "a", "a.txt", "a"), strings.Repeat("compiling\n", 1000)+"FAIL TestSum\n"
	want := map[string]forge.CheckState{"lint": forge.CheckPassed, "test": forge.CheckFailed, "e2e": forge.CheckPending, "docs": forge.CheckPassed}
	for name, state := range want {
		repository.SetJob(commit, name, state, log)
	}
	checks, err := client.Checks(t.Context(), commit)
	expect.NoError(t, err)
	got := map[string]forge.CheckState{}
	for _, check := range checks {
		got[check.Name] = check.State
		tail, err := client.LogTail(t.Context(), check)
		expect.NoError(t, err)
		expect.Equal(t, "the end of the log", tail, log[len(log)-forge.MaxLogBytes:])
		expect.Text(t, "the link", check.URL, repository.URL())
	}
	expect.Equal(t, "the jobs", got, want)
}
