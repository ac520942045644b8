//go:build e2e

package plugin

import (
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func (u user) runs() []v1.AgentRun {
	var list v1.AgentRunList
	u.List(&list)
	return list.Items
}

func TestInitIsAllThatARunNeeds(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	model := u.Model(modelserver.Anthropic, modelserver.Steps(modelserver.Call("shell", `{"command":"echo $((6*7))"}`), modelserver.Say("It is 42.")))
	setUp := []string{"init", "--model", model.Spec.Name, "--base-url", model.Spec.BaseURL, "--api-key-file"}
	keyFile := u.file("\ufeff" + modelserver.Key + "\r\n")

	holds(t, u.do("doctor"), "warn  template", "kubectl agentrun init")
	lacks(t, u.do(append(setUp, keyFile, "--dry-run=server", "-o", "yaml")...), "Secret\n", "\ndata:")
	u.refused("http or https URL", "init", "--base-url", "ftp://x", "--api-key-file", keyFile)
	equal(t, u.Get("agentrun-model", &corev1.Secret{}), false)

	holds(t, u.do(append(setUp, keyFile)...), "secret/agentrun-model created", "default created")
	holds(t, u.piping(modelserver.Key).do(append(setUp, "-")...), "agentrun-model unchanged", "default unchanged")
	lacks(t, u.do("doctor"), "warn", "FAIL")
	u.start("run", "What is six times seven?", "--wait").exits(0, "prompt (", "): What is", "call shell", "result: 42", "agent: It is 42.", "ended with Success")
	holds(t, u.do("get"), "what-is-six-times-", "Success", "It is 42.")

	withKey := u.with("ANTHROPIC_API_KEY=another-made-up-key")
	withKey.refused("--overwrite replaces it", "init")
	lacks(t, withKey.start("init", "--overwrite").exits(0, "agentrun-model updated", "default updated").all(), "another-made-up-key")
	u.Kubectl("delete", "secret", "agentrun-model")
	u.start("doctor").exits(1, "FAIL  template", "Secret agentrun-model does not exist", "create secret generic")
}

func TestWaitExitsByTheEnding(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	wait := func(name, script string, flags ...string) *process {
		return u.start(append(append([]string{"run", "go", "--name", name, "--wait"}, flags...), "--", "sh", "-c", script)...)
	}
	waiting := wait("waits", `if [ $AGENTRUN_TURN = 1 ]; then agentrun wait; else agentrun finish woken; fi`, "-o", "jsonpath={.status.result}")
	failing := wait("fails", "echo boom; exit 7")
	cancelled := wait("asks", "agentrun ask Which?")

	waiting.prints("to wait for events")
	u.Send("waits", "wake up")
	equal(t, waiting.exits(0).out(), "woken")
	failing.exits(2, "boom", "ended with Error")
	cancelled.prints("needs an answer: kubectl agentrun send")
	u.do("cancel", "asks")
	cancelled.exits(3, "ended with Cancelled")

	stuck := u.start("run", "go", "--name", "stuck", "--template", "missing", "--wait").prints("held up")
	u.Kubectl("delete", "agentrun", "stuck")
	stuck.exits(1, "was deleted")
	u.start("run", "go", "--template", "missing", "--wait", "--timeout", "1s").exits(4, "not done after 1s")
}

func TestAPromptIsTheSameFromEverySource(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	const prompt = "Répare le café.\n\n  Vite."
	windows := strings.ReplaceAll(prompt+" \n", "\n", "\r\n")
	utf16 := "\xff\xfe"
	for _, r := range windows {
		utf16 += string([]byte{byte(r), 0})
	}
	u.do("run", "-t", "missing", prompt)
	u.do("run", "-t", "missing", "-f", u.file("\ufeff"+windows))
	u.do("run", "-t", "missing", "-f", u.file(utf16))
	u.piping(windows).do("run", "-t", "missing")
	u.piping(prompt).start("run", "-t", "missing", "-").exits(0, "created", "held up", `"missing"`)
	equal(t, len(u.runs()), 5)
	for _, run := range u.runs() {
		equal(t, run.Spec.Prompt, prompt)
		equal(t, run.GenerateName, "repare-le-cafe-vite-")
	}
}

func TestBadInputNamesItsCauseAndLeavesNoRun(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	for cause, args := range map[string][]string{
		"no such file":               {"run", "-f", "/no/such/prompt"},
		"is empty":                   {"run", "-f", u.file("\ufeff \r\n")},
		"save it as UTF-8":           {"run", "-f", u.file("caf\xe9")},
		"longer than 128 KiB":        {"run", "-f", u.file(strings.Repeat("x", 128<<10+1))},
		"not both":                   {"run", "go", "-f", u.file("go")},
		"in quotes":                  {"run", "fix", "the", "tests"},
		"metadata.name":              {"run", "go", "--name", "Not Valid"},
		"allowed formats":            {"run", "go", "-o", "xml"},
		"none, client or server":     {"run", "go", "--dry-run=maybe"},
		"--timeout needs --wait":     {"run", "go", "--timeout", "1m"},
		"--labels":                   {"run", "go", "-l", "novalue"},
		`namespaces "nowhere" not`:   {"run", "go", "-n", "nowhere"},
		`context "nowhere" does not`: {"run", "go", "--context", "nowhere"},
		"no API key":                 {"init"},
		"Anthropic or OpenAI":        {"init", "--provider", "x"},
		`there is no run "b"`:        {"logs", "b"},
		`there is no run "c"`:        {"tree", "c"},
		`"d" not found`:              {"send", "d", "hello"},
		"the message is empty":       {"send", "d", " "},
		"name the runs":              {"cancel"},
		"or else select them":        {"cancel", "-l", " "},
		"an argument is missing":     {"attach"},
		"--selector":                 {"get", "-l", "a=(b"},
		"no operator has started":    {"logs", "a", "--operator-namespace", u.Name},
		"no manager pod is in":       {"doctor", "--operator-namespace", u.Name},
		"create namespace nowhere":   {"doctor", "-n", "nowhere"},
	} {
		u.refused(cause, args...)
	}
	holds(t, u.do("run", "go", "--dry-run=server"), "created (server dry run)")
	equal(t, len(u.runs()), 0)
}

func TestAClusterWithoutTheOperatorIsNamedAsSuch(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	bare := httptest.NewServer(http.NotFoundHandler())
	defer bare.Close()
	u.refused("install the operator", "run", "go", "--server", bare.URL)
	u.refused("install the operator", "get", "--server", bare.URL)
	u.refused("lacks the CRDs", "doctor", "--server", bare.URL)
}

func TestLogsOutliveThePodsAndCannotControlATerminal(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	settings := harness.Script(`printf 'said %s \033]0;title\007 \302\2332J\n' $AGENTRUN_TURN; [ $AGENTRUN_TURN = 1 ] || exit 0; agentrun wait`)
	settings.Wait = &v1.WaitSettings{HibernateAfterSeconds: new(int32(1))}
	u.Run("a", v1.AgentRunSpec{Prompt: "go", Settings: settings})
	following := u.start("logs", "a", "-f").prints("said 1")
	u.Await("a", harness.Reason(v1.ReasonHibernated))
	u.Send("a", "again")
	following.exits(0, "execution 1", "said 1", "execution 2", "user: again", "said 2", "turn 2 ended")

	u.Kubectl("delete", "pods", "--all", "--now")
	equal(t, u.do("logs", "agentrun.agentrun.dev/a"), following.out())
	equal(t, u.do("attach", "a"), following.out())
	equal(t, u.do("logs", "a", "--tail", "1"), "turn 2 ended\n")
	equal(t, u.do("logs", "a", "--tail", "0"), "")
	for line := range strings.Lines(u.do("logs", "a", "-o", "json")) {
		equal(t, json.Valid([]byte(line)), true)
	}
	for _, args := range [][]string{{"logs", "a"}, {"logs", "a", "-o", "json"}, {"get"}, {"get", "-o", "json"}, {"get", "-o", "yaml"}, {"tree"}, {"inbox"}} {
		printed := u.do(args...)
		holds(t, printed, "title")
		lacks(t, printed, "\x1b", "\a", "\u009b")
	}
}
