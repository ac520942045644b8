//go:build e2e

package plugin

import (
	"fmt"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

const spinnerFrames = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏"

func TestAttachGoesThroughEveryPhase(t *testing.T) {
	t.Parallel()
	for _, size := range [][2]int{{80, 24}, {140, 40}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			thought := make(chan struct{})
			steps := modelserver.Steps(
				modelserver.Say("First a look around.").Call("shell", `{"command":"printf '\\033]0;seized\\007'; seq 101 112"}`),
				modelserver.Call("wait_for_events", "{}"),
				modelserver.Call("ask_user", `{"question":"Tabs or spaces?"}`),
				modelserver.Call("finish_task", `{"summary":"No luck.","success":false}`),
				modelserver.Call("shell", `{"command":"rm -r vendor"}`),
				modelserver.Call("finish_task", `{"summary":"All mended."}`),
				modelserver.Call("wait_for_events", "{}"),
			)
			model := u.Model(modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
				select {
				case <-thought:
				case <-request.Context().Done():
				}
				return steps(request)
			})

			term := u.terminal(size[0], size[1], "run", "Mend the build.", "--name", "a", "-t", "late", "--require-approval", "shell", "--attach")
			term.shows("setting up", "○ Pending", `"late"`)
			u.Template("late", model.Settings())
			if screen := term.shows("set-up ended", "prompt (", "): Mend the build.", "● In progress"); !strings.ContainsAny(screen, spinnerFrames) {
				t.Error("a working run shows no spinner")
			}
			close(thought)
			term.shows("First a look around.", "needs approval", "▲ Blocked", "^y approve")
			term.press("C-y")

			waiting := term.shows("→ call shell", "more lines", "⧗ Waiting until", "(in ", "waiting for events", "^x cancel run")
			lacks(t, waiting, append(strings.Split(spinnerFrames, ""), "✓", "Success", "  111")...)
			holds(t, term.styled(), "\x1b[94m⧗ Waiting")
			lacks(t, term.tmux("display-message", "-p", "#{pane_title}"), "seized")
			term.press("C-o")
			term.shows("  111", "⧗ Waiting")
			term.press("C-o")

			term.enter("Voilà, go on.")
			term.shows("): Voilà, go on.", "▲ Blocked", "Tabs or spaces?", "enter answer")
			term.enter("Tabs.")
			term.shows("✗ Error", "No luck.")
			term.enter("Try again.")
			term.shows("▲ Blocked", "rm -r vendor", "^n deny")
			term.press("-l", "Keep it.")
			term.press("C-n")
			term.shows("denied (", "): Keep it.", "✓ Success", "All mended.")
			term.enter("Now wait.")
			term.shows("⧗ Waiting")
			term.press("C-x")
			term.shows("Cancel a and its descendants? y/N")
			term.press("y")
			term.shows("⊘ Cancelled")
			term.press("C-c")
			term.shows("Left a, which is Cancelled", "exit 0")
		})
	}
}

func TestAttachLeadsFromAParentToItsChildren(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.family()
	plain := u.with("NO_COLOR=1").terminal(80, 24, "tree")
	plain.shows("▲ Blocked", "├─p-d-asks", "✗ Error", "⧗ Waiting", "✓ Success", "exit 0")
	lacks(t, plain.styled(), "\x1b")

	term := u.terminal(80, 24, "attach", "p")
	term.shows("p  tree: ▲ Blocked", "▲ d-asks", "✗ c-fails", "⧗ b-waits", "✓ a-good", "⧗ Waiting until")
	term.press("Tab", "Enter")
	term.shows("p › p-d-asks", "Which one?")
	term.enter("The first.")
	term.shows("✓ Success")
	term.press("Escape")
	term.shows("p  tree: ⧗ Waiting", "✗ c-fails", "⧗ b-waits", "✓ d-asks")
	u.Kubectl("delete", "agentrun", "p")
	term.shows("was deleted", "exit 1")
}

// stalling begins an answer that holds the model's key, and never ends it.
var stalling = modelserver.Steps(modelserver.Reply{Text: "The key is " + modelserver.Key + " and so forth", Fault: modelserver.Stall})

const stalledDraft = "agent: The key is [masked secret] and so forth"

func TestAttachShowsUnfinishedTextMaskedAndStoresNone(t *testing.T) {
	t.Parallel()
	for _, api := range modelserver.APIs {
		t.Run(string(api), func(t *testing.T) {
			t.Parallel()
			u := newUser(t)
			u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: u.Model(api, stalling).Settings()})
			u.terminal(80, 24, "attach", "a").shows(stalledDraft, "● In progress")
			u.terminal(80, 24, "attach", "a").shows(stalledDraft)
			lacks(t, u.do("logs", "a"), "so forth")
		})
	}
}

func TestAttachScrollsBackBeyondWhatItFirstRead(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.Run("a", v1.AgentRunSpec{Prompt: "the very first words", Settings: u.Model(modelserver.Anthropic, func(request *modelserver.Request) modelserver.Reply {
		if request.Step() == 90 {
			return modelserver.Say("Enough.")
		}
		return modelserver.Call("read_file", fmt.Sprintf(`{"path":"file-%d"}`, request.Step()))
	}).Settings()})
	u.Succeeds("a", harness.Turn(1))
	term := u.terminal(80, 24, "attach", "a")
	lacks(t, term.shows("file-89", "Enough."), "setting up")
	u.Eventually("the top is reached", func() bool {
		term.press("PageUp")
		return inOrder(term.tmux("capture-pane", "-p"), "execution 1 started", "the very first words", "file-0")
	})
	term.press("Escape")
	term.shows("Enough.")
}
