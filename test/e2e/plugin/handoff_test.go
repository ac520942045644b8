//go:build e2e

package plugin

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

const (
	firstTask   = "Look around."
	applyPrompt = "Apply the workspace changes from my previous session."
)

// promptRow is a row of the table of a handoff's prompts.
type promptRow struct {
	name, given     string
	active, changes bool
	sent            string
	path            v1.InjectionPath
}

var promptRows = []promptRow{
	{"given", "Finish the job.", true, true, "Finish the job.", v1.InjectionNone},
	{"active-changed", "", true, true, "Continue. " + applyPrompt, v1.InjectionContinue},
	{"active-clean", "", true, false, "Continue", v1.InjectionContinue},
	{"idle-changed", "", false, true, applyPrompt, v1.InjectionSnapshotRehydration},
	{"idle-clean", "", false, false, "", v1.InjectionNone},
}

// sourceScript is the model of the conversation that a row hands off. An active one
// is left in a command that does not end.
func (row promptRow) sourceScript() modelserver.Script {
	first, second := modelserver.Call("read_file", `{"path":"README"}`), modelserver.Say("I have looked around.")
	if row.changes {
		first = modelserver.Call("write_file", `{"path":"notes","content":"from the source"}`)
	}
	if row.active {
		second = modelserver.Call("shell", `{"command":"sleep 600"}`)
	}
	return modelserver.Steps(first, second)
}

func (u user) chatUntilHandoff(row promptRow, source *harness.Model) chat {
	c := u.inCheckout().chat(source, "--name", row.name).types(firstTask)
	if row.active {
		c.prints("[y allows")
		c.types("y").prints("call shell")
	} else {
		c.prints("[& or /handoff")
	}
	return c
}

// An entryPoint hands a row's conversation off to a run of the row's name, and returns what the user saw.
type entryPoint func(u user, row promptRow, source *harness.Model) (shown string)

var entryPoints = map[string]entryPoint{
	"the verb": func(u user, row promptRow, source *harness.Model) string {
		chat := u.chatUntilHandoff(row, source)
		chat.types("/exit").exits(0)
		return chat.start("handoff", "--name", row.name, row.given).exits(0).all()
	},
	"the chat's command": func(u user, row promptRow, source *harness.Model) string {
		return u.chatUntilHandoff(row, source).types("/handoff " + row.given).exits(0).all()
	},
	"the chat's ampersand": func(u user, row promptRow, source *harness.Model) string {
		return u.chatUntilHandoff(row, source).types("&" + row.given).exits(0).all()
	},
	"fromRun": func(u user, row promptRow, source *harness.Model) string {
		u.Run("source", v1.AgentRunSpec{Prompt: firstTask, Settings: source.Settings()})
		if row.active {
			u.Eventually("the source is in its command", func() bool { return strings.Contains(u.Transcript("source").String(), "call shell") })
		} else {
			u.Succeeds("source")
		}
		u.Run(row.name, v1.AgentRunSpec{Prompt: row.given, Handoff: &v1.Handoff{FromRun: "source"}})
		run := u.Await(row.name, harness.That("handed off", func(run *v1.AgentRun) bool { return run.Status.Handoff != nil }))
		u.Kubectl("delete", "agentrun", "source")
		if shown := run.Spec.Prompt + run.Status.InitialPrompt; shown != "" {
			return "Prompt: " + shown + "\n"
		}
		return ""
	},
}

func TestEveryEntryPointPicksAHandoffsPromptByTheSameRule(t *testing.T) {
	t.Parallel()
	for name, handOff := range entryPoints {
		for _, row := range promptRows {
			t.Run(name+"/"+row.name, func(t *testing.T) {
				t.Parallel()
				u := newUser(t)
				model := u.Model(modelserver.Anthropic, modelserver.Sequence(modelserver.Call("shell", `{"command":"cat notes"}`), modelserver.Say("Done.")))
				u.Template("default", model.Settings())
				shown := handOff(u, row, u.Model(modelserver.Anthropic, row.sourceScript()))

				run := u.Succeeds(row.name)
				equal(t, *run.Status.Handoff, v1.HandoffStatus{InjectionPath: row.path, EmptyPrompt: row.given == "", WorkspaceChanges: row.changes})
				equal(t, run.Spec.Prompt+run.Status.InitialPrompt, row.sent)
				equal(t, slices.Contains(u.Pod(run).Spec.Containers[0].Args, "--skip-initial-turn"), row.sent == "")
				note := fmt.Sprintf("emptyPrompt=%t injectionPath=%s workspaceChanges=%t", row.given == "", row.path, row.changes)
				u.Eventually("the handoff's Event is there", func() bool { return strings.Contains(fmt.Sprint(u.Events(row.name)), note) })
				sent := row.sent
				if sent == "" {
					lacks(t, shown, "Prompt:")
					equal(t, run.Status.Reason, v1.ReasonNoInitialTurn)
					equal(t, len(model.Requests()), 0)
					sent = "Now go on."
					u.Send(row.name, sent)
					run = u.Succeeds(row.name, harness.Turn(1))
				} else {
					holds(t, shown, "Prompt: "+sent+"\n")
				}

				first := model.Request(1)
				equal(t, first.Prompt(), firstTask)
				equal(t, strings.Join(first.Last().Texts, "|"), sent)
				equal(t, model.Request(2).Last().Text() == "from the source", row.changes)
				equal(t, fmt.Sprint(run.Status.Usage.Turns, run.Status.Usage.ModelCalls), "1 2")
				cancels := harness.Entries(u.Transcript(row.name), func(entry *pb.Entry) *pb.Cancel { return entry.GetToolResult().GetCancel() })
				equal(t, len(cancels) == 1, row.active)
			})
		}
	}
}

func TestAHandoffInheritsNeitherAWaitNorAnInbox(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Template("default", harness.Script(`cat; cat kept 2>/dev/null || { echo "kept $AGENTRUN_NAME" >kept; agentrun wait; }`))
	source := u.Run("source", v1.AgentRunSpec{Prompt: "go"})
	u.Await("source", harness.Phase(v1.PhaseWaitingForEvents))
	u.Run("copy", v1.AgentRunSpec{Handoff: &v1.Handoff{FromRun: "source"}})
	run := u.Succeeds("copy")
	holds(t, run.Status.Result, `{"turn":1,"inputs":[{"kind":"prompt","text":"`+applyPrompt+`"}]}`, "kept source")
	holds(t, u.do("logs", "copy"), "call wait_for_events", "the agent stops waiting", "handed off from AgentRun source")
	equal(t, u.do("diff", "source", "--name-only")+u.do("diff", "copy"), "kept\n")

	t.Log("A copy of a copy, in a new pod, needs neither of them")
	u.Run("third", v1.AgentRunSpec{Prompt: "again", Handoff: &v1.Handoff{FromRun: "copy"}, Settings: v1.Settings{IdleOnCompleteSeconds: new(int32(0))}})
	u.Succeeds("third", harness.Execution(1, v1.ExecutionEnded))
	store := u.Store()
	u.Kubectl("delete", "agentrun", "source", "copy")
	u.Eventually("their data is swept", func() bool { return store.KiB(source) == 0 && store.KiB(run) == 0 })
	u.Send("third", "more")
	holds(t, u.Succeeds("third", harness.Turn(2)).Status.Result, `"turn":2`, "more", "kept source")

	var metrics string
	for _, manager := range u.ManagerPods() {
		metrics += u.Kubectl("get", "--raw", "/api/v1/namespaces/"+manager.Namespace+"/pods/"+manager.Name+":8080/proxy/metrics")
	}
	holds(t, metrics, `agentrun_handoffs_total{empty_prompt="true",injection_path="SnapshotRehydration",workspace_changes="true"}`)
}

func TestAHandoffWithoutASourceIsRefusedWithTheReason(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Template("default", harness.Script("true"))
	u.Run("silent", v1.AgentRunSpec{})
	u.Succeeds("silent")
	for name, tt := range map[string]struct {
		handoff      v1.Handoff
		reason, text string
	}{
		"no-exchange": {v1.Handoff{FromRun: "silent"}, v1.ReasonNoExchange, "the conversation has not begun"},
		"no-run":      {v1.Handoff{FromRun: "missing"}, v1.ReasonSourceNotFound, `"missing": it does not exist`},
		"no-upload":   {v1.Handoff{Upload: "made-up"}, v1.ReasonSourceNotFound, "has expired"},
	} {
		u.Run(name, v1.AgentRunSpec{Prompt: "go", Handoff: &tt.handoff})
		status := u.Await(name, harness.Phase(v1.PhaseError)).Status
		holds(t, status.Reason+status.Message, tt.reason, tt.text)
		equal(t, len(u.Pods(name)), 0)
	}
}

func TestTheAPIServerChecksAHandoff(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	name, _ := u.account("creator")
	u.Kubectl("create", "role", "creator", "--verb", "create,get,list", "--resource", "agentruns")
	u.Kubectl("create", "rolebinding", "creator", "--role", "creator", "--user", name)
	create := func(spec string, args ...string) string {
		output, _ := u.TryKubectl(`{"apiVersion":"agentrun.dev/v1","kind":"AgentRun","metadata":{"name":"a"},"spec":`+spec+`}`,
			append([]string{"create", "-f", "-"}, args...)...)
		return output
	}
	holds(t, create(`{"handoff":{}}`), "exactly one of")
	holds(t, create(`{"handoff":{"fromRun":"b","upload":"c"}}`), "exactly one of")
	holds(t, create(`{"handoff":{"fromRun":"b"},"parent":"b"}`), "cannot be combined with parent")
	u.Eventually("the creator is refused by the policy", func() bool {
		return strings.Contains(create(`{"handoff":{"fromRun":"b"}}`, "--as", name), "agentruns/transcript and agentruns/snapshot of b")
	})
	u.grant(name, "edit")
	u.Eventually("an editor may", func() bool { return strings.Contains(create(`{"handoff":{"fromRun":"b"}}`, "--as", name), "created") })
	output, _ := u.TryKubectl("", "patch", "agentrun", "a", "--type", "merge", "-p", `{"spec":{"handoff":{"fromRun":"c"}}}`)
	holds(t, output, "cannot be changed")
}
