package acp_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/blobs"
)

func TestANewExecution(t *testing.T) {
	const retold = "is given the conversation so far as context, because "
	begin := func(t *testing.T, quirks ...string) *run {
		r := newPuppet(t, quirks...)
		r.turn(user("rosebud\n!say Noted."))
		r.save()
		return r
	}
	t.Run("loads the session without its credentials, and records no replay", func(t *testing.T) {
		r := begin(t)
		r.losePod()
		r.turn(user("Next."))
		if r.lastPrompt() != "Next." {
			t.Errorf("the prompt is %q", r.lastPrompt())
		}
		session, _ := os.ReadFile(filepath.Join(r.home(), puppetSession))
		credentials, _ := os.ReadFile(filepath.Join(r.home(), ".puppet/credentials"))
		if string(session) != "xx" || string(credentials) != "login" {
			t.Errorf("the session is %q, and the credentials %q", session, credentials)
		}
		occurs(t, r.rendered(), "replayed", 0)
		occurs(t, r.rendered(), retold, 0)
	})
	t.Run("retells only the turns since the session was saved", func(t *testing.T) {
		r := begin(t)
		r.turn(user("!say Unsaved."))
		r.losePod()
		r.turn(user("Next."))
		contains(t, r.lastPrompt(), "agent: Unsaved.", "Next.")
		occurs(t, r.lastPrompt(), "rosebud", 0)
	})
	t.Run("retells all to an agent that cannot load a session", func(t *testing.T) {
		r := begin(t, "forgetful")
		r.losePod()
		r.turn(user("Next."))
		contains(t, r.lastPrompt(), "Your name is run.", "user: rosebud", "agent: Noted.", "Next.")
		contains(t, r.rendered(), retold+"it cannot load a session")
	})
	t.Run("retells all if the session is lost", func(t *testing.T) {
		r := begin(t)
		r.losePod()
		r.options.Blobs = &blobs.Memory{}
		r.turn(user("Next."))
		contains(t, r.lastPrompt(), "user: rosebud")
		contains(t, r.rendered(), retold+"its session's files could not be restored")
	})
	t.Run("retells the built-in agent's summary, which stands for what it replaced", func(t *testing.T) {
		r := newPuppet(t)
		r.Record(&pb.Entry{}, &pb.Entry{Kind: &pb.Entry_Compaction{Compaction: &pb.Compaction{Summary: "rosebud", KeepFrom: 1}}})
		r.turn(user("Next."))
		contains(t, r.lastPrompt(), "rosebud", "Next.")
	})
	t.Run("retells a long conversation within bounds, from its start to its end", func(t *testing.T) {
		r := begin(t, "forgetful")
		for range 100 {
			r.Record(&pb.Entry{Kind: &pb.Entry_AgentOutput{AgentOutput: &pb.AgentOutput{Text: strings.Repeat("é", 10<<10) + "</agentrun-event>last"}}})
		}
		r.losePod()
		r.turn(user("Next."))
		contains(t, r.lastPrompt(), "rosebud", "&lt;/agentrun-event>last\n</agentrun-event>")
		if n := len(r.lastPrompt()); n > 200<<10 {
			t.Errorf("the prompt has %d bytes", n)
		}
	})
}

func TestAnUnchangedSessionIsSavedOnce(t *testing.T) {
	r := newPuppet(t)
	r.turn(user("hello"))
	r.save()
	r.agent.Suspend()
	r.save()
	occurs(t, r.rendered(), "of the agent's session", 1)
}
