//go:build e2e

package gitea_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"agentrun.dev/agentrun/internal/forge"
	"agentrun.dev/agentrun/internal/forge/gitea"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
)

func TestOnARealGitea(t *testing.T) {
	server, err := giteaserver.Start("127.0.0.1", forgetest.PageSize)
	expect.NoError(t, err)
	t.Cleanup(server.Close)
	forgetest.Run(t, func(t *testing.T) forgetest.Repository { return server.NewRepository(t) }, gitea.New)

	t.Run("an edited text is lost where its history is closed to a token, or full", func(t *testing.T) {
		for name, c := range map[string]struct {
			private bool
			edits   int
		}{"a private repository": {true, 1}, "a full history": {false, 20}} {
			repo := server.NewRepository(t)
			client, ref := gitea.New(forgetest.Options(t, repo.URL(), repo.Token())), repo.OpenIssue(forgetest.Writer, "Title", "First")
			if c.private {
				repo.MakePrivate()
			}
			// Gitea's times have whole seconds.
			time.Sleep(time.Second)
			for i := range c.edits {
				repo.Edit(forgetest.Writer, ref, "Title", fmt.Sprint("Edit ", i))
			}
			issue, err := client.Issue(t.Context(), ref)
			expect.NoError(t, err)
			if then, err := client.AsOf(t.Context(), issue, issue.CreatedAt); !errors.Is(err, forge.ErrTextLost) {
				t.Errorf("%s: got %q and %v", name, then.Body, err)
			}
		}
	})

	t.Run("a member of a team that may only read is never taken for a writer", func(t *testing.T) {
		repo := server.NewRepository(t)
		repo.AddReadingTeam(forgetest.Stranger)
		client := gitea.New(forgetest.Options(t, repo.URL(), repo.Token()))
		mayWrite := func(login string) (bool, error) {
			issue, err := client.Issue(t.Context(), repo.OpenIssue(login, "Title", ""))
			expect.NoError(t, err)
			return client.MayWrite(t.Context(), issue.Author)
		}
		if may, err := mayWrite(forgetest.Stranger); may || !errors.Is(err, forge.ErrForbidden) {
			t.Errorf("got %v and %v, want to be told that this takes an administrator", may, err)
		}
		repo.Grant(forgetest.Agent, "admin")
		for login, want := range map[string]bool{forgetest.Stranger: false, forgetest.Writer: true} {
			may, err := mayWrite(login)
			expect.NoError(t, err)
			expect.Equal(t, login+" may write", may, want)
		}
	})
}
