//go:build e2e

package plugin

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

var countSchema = &runtime.RawExtension{Raw: []byte(`{"type":"object","required":["count"],"properties":{"count":{"type":"integer"}}}`)}

func TestAnAgentTriesAgainUntilItsOutputMatches(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	model := u.Model(modelserver.Anthropic, modelserver.Sequence(
		modelserver.Say("There are three."),
		modelserver.Call("finish_task", `{"summary":"three","output":{"count":"three"}}`),
		modelserver.Call("finish_task", `{"summary":"three","output":{"count":3}}`),
	))
	u.Run("model", v1.AgentRunSpec{Prompt: "Count.", OutputSchema: countSchema, Settings: model.Settings()})
	u.Run("command", v1.AgentRunSpec{Prompt: "Count.", OutputSchema: countSchema, Settings: harness.Script(
		`echo '{}' >out; agentrun finish --output out wrong && exit 1; echo '{"count": 4}' >out; agentrun finish --output out four`)})

	equal(t, string(u.Succeeds("model").Status.Output.Raw), `{"count":3}`)
	holds(t, string(model.Request(1).Body), "finish_task", `"count"`)
	holds(t, model.Request(3).Last().Text(), "not accepted", "integer")
	u.Succeeds("command")
	equal(t, strings.TrimSpace(u.Kubectl("get", "agentrun", "command", "-o", "jsonpath={.status.output.count}")), "4")
}

func TestFilesGoInWithAPromptOrAMessageAndComeOutAfterThePodIsGone(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	u.dir = t.TempDir()
	write := func(name, content string) { must(t, os.WriteFile(filepath.Join(u.dir, name), []byte(content), 0o600)) }
	read := func(name string) string {
		content, err := os.ReadFile(filepath.Join(u.dir, name))
		must(t, err)
		return string(content)
	}
	picture := strings.Repeat("\x89PNG\x00\xff", 400_000)
	write("écran 1.png", picture)
	write("build.log", "failed\r\n")
	settings := harness.Script(`mkdir -p out/.git; ln -sf /etc/passwd out/link; grep -q '"files":' && cp /tmp/agentrun-files/*/* out/`)
	settings.IdleOnCompleteSeconds = new(int32(0))
	u.Template("default", settings)

	u.do("run", "Look.", "--name", "a", "--file", "écran 1.png")
	u.Succeeds("a", harness.Execution(1, v1.ExecutionEnded))
	u.do("send", "a", "And this.", "--file", "build.log")
	u.Succeeds("a", harness.Execution(2, v1.ExecutionEnded))

	equal(t, u.do("shell", "a", "--", "sh", "-c", "cat /tmp/agentrun-files/*/build.log"), "failed\r\n")

	u.start("cp", "a:/workspace/out", "copy").exits(0, "left out", ".git", "link")
	equal(t, read("copy/écran 1.png") == picture, true)
	copied, err := os.ReadDir(filepath.Join(u.dir, "copy"))
	must(t, err)
	equal(t, len(copied), 2)
	must(t, os.Mkdir(filepath.Join(u.dir, "logs"), 0o700))
	u.do("cp", "a:out/build.log", "logs")
	equal(t, read("logs/build.log"), "failed\r\n")
	u.refused("has stored no", "cp", "a:missing", ".")
	u.refused("outside /workspace", "cp", "a:../etc/passwd", ".")
	u.refused("symbolic link", "cp", "a:out/link", ".")
	u.refused("is a folder", "send", "a", "Look.", "--file", "logs")
}

func TestAnInterruptStopsWhatIsInFlightAndKeepsThePod(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	model := u.Model(modelserver.Anthropic, modelserver.Sequence(
		harness.Shell("echo kept >half; touch /tmp/started; sleep 3600"),
		modelserver.Reply{Text: "Thinking", Fault: modelserver.Stall},
		modelserver.Say("Stopped."),
	))
	u.Run("model", v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()})
	u.Run("command", v1.AgentRunSpec{Prompt: "Begin.", Settings: harness.Script(
		`grep -q Stop && exec test -e half; echo kept >half; touch /tmp/started; sleep 3600`)})
	for _, name := range []string{"model", "command"} {
		u.do("shell", name, "--", "sh", "-c", "until [ -e /tmp/started ]; do sleep 0.2; done")
		u.do("send", name, "Stop that.", "--interrupt")
	}
	holds(t, model.Request(2).Last().Text(), "Stop that.")
	u.do("send", "model", "And stop thinking.", "--interrupt")
	holds(t, model.Request(3).Last().Text(), "And stop thinking.")
	for _, name := range []string{"model", "command"} {
		equal(t, u.Succeeds(name).Status.Execution.Number, 1)
		equal(t, u.do("cp", name+":half", "-"), "kept\n")
	}
}

func TestAShellBringsAPodBackWithoutAModelCallAndItsChangesStay(t *testing.T) {
	t.Parallel()
	u := newUser(t)
	model := u.Model(modelserver.Anthropic, modelserver.Steps(harness.Shell("echo mine >note"), modelserver.Say("Done.")))
	spec := v1.AgentRunSpec{Prompt: "Begin.", Settings: model.Settings()}
	spec.IdleOnCompleteSeconds = new(int32(0))
	u.Run("a", spec)
	u.Succeeds("a", harness.Execution(1, v1.ExecutionEnded))

	u.piping("cat note; echo yours >>note; exit 7").start("shell", "a").exits(7, "mine")
	u.Succeeds("a", harness.Execution(2, v1.ExecutionEnded))
	equal(t, u.do("cp", "a:note", "-"), "mine\nyours\n")
	equal(t, len(model.Requests()), 2)
}
