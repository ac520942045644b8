//go:build e2e

package examples

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/forgetest"
	"agentrun.dev/agentrun/test/giteaserver"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
	"agentrun.dev/agentrun/test/story"
)

var examples = map[string]func(*testing.T, *reader){
	"approval.yaml":       nothingIsPushedBeforeTheApproval,
	"demo.yaml":           theDemoAddsUpItsChildrensResults,
	"fan-out.yaml":        threeWavesBuildOnEachOtherAndPushOneBranch,
	"first-run.yaml":      theFirstRunSumsUpThreeChildren,
	"nightly.yaml":        theScheduleStartsARun,
	"issue-to-merge.yaml": aLabelOnGiteaEndsInAMerge,
	"local-gitea.yaml":    theDemoOnALocalGiteaEndsInAMerge,
	"script.yaml":         theScriptKeepsItsNotesThroughAWait,
	"self-hosted.yaml":    aSelfHostedModelNeedsNoKey,
	"wait-for-ci.yaml":    aFailureInCIIsFixed,
}

var headerCommand = regexp.MustCompile(`(?m)^#   (\S.*)$`)

func TestEveryExample(t *testing.T) {
	t.Parallel()
	files, err := os.ReadDir(harness.InRepository("examples"))
	expect.NoError(t, err)
	index, err := os.ReadFile(harness.InRepository("examples/README.md"))
	expect.NoError(t, err)
	for _, file := range files {
		name := file.Name()
		if name == "README.md" {
			continue
		}
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			expect.Text(t, "examples/README.md", string(index), "]("+name+")")
			if examples[name] == nil {
				t.Fatal("no test runs this example")
			}
			examples[name](t, newReader(t, "examples/"+name, headerCommand))
		})
	}
}

func theScriptKeepsItsNotesThroughAWait(t *testing.T, r *reader) {
	r.follow("apply")
	r.Await("notes", harness.Waiting())
	r.follow("send")
	expect.Equal(t, "the result", r.Succeeds("notes").Status.Result, "milk")
}

func theDemoAddsUpItsChildrensResults(t *testing.T, r *reader) {
	r.follow("apply")
	run := r.Succeeds("audit")
	counts := func(name string) (packages, intact int) {
		result := r.Succeeds(name).Status.Result
		if _, err := fmt.Sscanf(result, "%d packages, %d files intact", &packages, &intact); err != nil || intact == 0 {
			t.Fatalf("the result of %s is %q", name, result)
		}
		return packages, intact
	}
	packages, intact := counts("audit")
	for _, child := range run.Status.Children {
		p, i := counts(child.Name)
		packages, intact = packages-p, intact-i
	}
	expect.Equal(t, "what the children's results leave over", []int{packages, intact}, []int{0, 0})
	expect.Equal(t, "the phases", fmt.Sprint(r.Phases("audit")), "[Pending InProgress WaitingForEvents InProgress Success]")
	expect.NoText(t, "the log", r.Logs(run), "result:", " | ")
}

// playFirstRun serves the model of first-run.yaml. Its root's result is what the children read.
func (r *reader) playFirstRun() {
	files := map[string]string{"apache": "Apache-2.0", "gpl": "GPL-3", "mpl": "MPL-2.0"}
	model := r.NamedModel("claude-sonnet-4-6", modelserver.Anthropic, untilAToolFails(func(request *modelserver.Request) modelserver.Reply {
		switch file := files[request.Prompt()]; {
		case request.Step() > 0:
			return modelserver.Say(request.Last().Text())
		case file != "":
			return harness.Shell("head -n 3 /usr/share/common-licenses/" + file)
		}
		return delegate("apache", "gpl", "mpl")
	}))
	r.edit("first-run.yaml", "# baseURL: https://llm-proxy.example.com", "baseURL: "+model.Spec.BaseURL)
}

var licences = []string{"Apache License", "GNU GENERAL PUBLIC LICENSE", "Mozilla Public License"}

func theFirstRunSumsUpThreeChildren(t *testing.T, r *reader) {
	r.playFirstRun()
	r.follow("create secret")
	r.follow("apply")
	r.follow("wait")
	expect.Text(t, "the result", r.follow("get"), licences...)
	expect.Equal(t, "the children", r.Succeeds("licences").Status.ChildrenDone, "3/3")
}

func aSelfHostedModelNeedsNoKey(t *testing.T, r *reader) {
	model := r.NamedModel("qwen3-coder", modelserver.ChatCompletions, modelserver.Steps(harness.Shell("cat /etc/os-release"), modelserver.Say("It is Debian.")))
	r.edit("self-hosted.yaml", "http://vllm.models:8000/v1", model.Spec.BaseURL)
	r.follow("apply")
	expect.Text(t, "the transcript", r.follow("logs"), "PRETTY_NAME", "It is Debian.")
	r.Succeeds("which-os")
	request := model.Request(1)
	expect.Equal(t, "the API", request.API, modelserver.ChatCompletions)
	expect.Equal(t, "the credential", request.Header.Get("Authorization"), "")
}

func nothingIsPushedBeforeTheApproval(t *testing.T, r *reader) {
	const push = "cd app && git add VERSION && git commit -m Release && git tag v1.0.0 && git push origin v1.0.0"
	// The push is refused until it is approved, which withRepository's model would take for a failure.
	forge, _ := r.withRepository("approval.yaml", modelserver.Steps(writeFile("app/VERSION", "1.0.0"), harness.Shell(push+" || true"), modelserver.Say("Released.")))
	r.follow("apply")
	r.follow("wait")
	expect.Text(t, "what is to be approved", r.follow("get"), "push refs/tags/v1.0.0", `"Release"`)
	expect.Equal(t, "the tags before the approval", forge.Ask("tag"), "")
	r.follow("approve")
	r.Succeeds("release")
	expect.Equal(t, "the released version", forge.Ask("show", "v1.0.0:VERSION"), "1.0.0")
}

func aFailureInCIIsFixed(t *testing.T, r *reader) {
	const branch = "agentrun/add-greeting"
	push := func(script string) modelserver.Reply {
		return writeFile("app/greet.sh", script).Call("shell", `{"command":"cd app && git add . && git commit -m Greet && git push origin HEAD:`+branch+`"}`).Call("wait_for_events", "{}")
	}
	forge, model := r.withRepository("wait-for-ci.yaml", modelserver.Steps(
		push(`echo "Hello, $0!"`), push(`echo "Hello, $1!"`), modelserver.Call("finish_task", `{"summary":"CI has passed."}`)))
	asCI := r.kubeconfig("system:serviceaccount:" + r.Name + ":ci")
	runCI := func(turn int32) {
		r.Await("add-greeting", harness.Turn(turn), harness.Reason(v1.ReasonHibernated))
		expect.NoError(t, os.WriteFile(filepath.Join(r.dir, "greet.sh"), []byte(forge.Ask("show", branch+":greet.sh")), 0o600))
		outcome := r.shell(`sh greet.sh Ada | tee ci.log | grep -qx 'Hello, Ada!' && echo passed || echo failed`)
		r.follow("send", asCI, "BRANCH="+branch, "OUTCOME="+strings.TrimSpace(outcome))
	}
	r.follow("apply")
	runCI(1)
	expect.Text(t, "the first event", model.Request(2).Last().Text(), "CI failed", "Hello, greet.sh!")
	runCI(2)
	expect.Text(t, "the second event", model.Request(3).Last().Text(), "CI passed")
	expect.Equal(t, "what woke the run", r.Succeeds("add-greeting").Status.LastResume.Cause, v1.CauseMessage)
	expect.Equal(t, "the branch's commits", forge.Ask("rev-list", "--count", "main.."+branch), "2")
}

func theScheduleStartsARun(t *testing.T, r *reader) {
	model := r.NamedModel("claude-sonnet-4-6", modelserver.Anthropic, modelserver.Steps(harness.Shell("git -C app log --since yesterday"), modelserver.Say("No bugs.")))
	r.Secret("agentrun-model", map[string]string{"apiKey": modelserver.Key})
	r.edit("nightly.yaml", "# baseURL: https://llm-proxy.example.com", "baseURL: "+model.Spec.BaseURL)
	r.edit("nightly.yaml", "https://git.example.com/team/app.git", harness.NewForge(t, r.Namespace, harness.OverHTTPS).URL)
	r.edit("nightly.yaml", "0 2 * * *", "* * * * *")
	r.follow("apply")
	r.follow("wait")
	expect.Text(t, "the trigger", r.follow("get"), "the next run is at")
	r.Eventually("there is a run", func() bool { return len(r.TriggeredRuns("nightly")) > 0 })
	expect.Equal(t, "the result", r.Succeeds(r.TriggeredRuns("nightly")[0].Name).Status.Result, "No bugs.")
	expect.Text(t, "the commits that it read", model.Request(2).Last().Text(), "Add files")
}

func aLabelOnGiteaEndsInAMerge(t *testing.T, r *reader) {
	gitea, err := giteaserver.Start(r.Host, forgetest.PageSize)
	expect.NoError(t, err)
	t.Cleanup(gitea.Close)
	repo := gitea.NewRepository(t)
	r.Secret("git", map[string]string{"token": repo.Token()})
	r.Template(v1.DefaultTemplateName, r.Model(modelserver.Anthropic, story.Model(harness.Shell)).Settings())
	r.edit("issue-to-merge.yaml", "http://gitea.example.com:3000/team/app", repo.URL())
	r.follow("apply")
	r.follow("wait")
	repo.Label(repo.OpenIssue(forgetest.Writer, "Crash", "It crashes."), "agent")
	repo.Merge(r.Await("app-1", harness.Waiting()).Status.PullRequests[0].Number)
	r.Succeeds("app-1")
	expect.Text(t, "the runs", r.follow("get"), "app-1", "Success")
}

func theDemoOnALocalGiteaEndsInAMerge(t *testing.T, r *reader) {
	demo := exec.CommandContext(t.Context(), "go", "run", "./test/forgedemo", "examples/local-gitea.yaml")
	demo.Dir, demo.Env = harness.InRepository("."), append(os.Environ(), r.kubeconfig(""))
	output, err := demo.CombinedOutput()
	t.Logf("%s", output)
	expect.NoError(t, err)
	expect.Text(t, "the output", string(output), "Failed. README.md does not show", "Passed.", "Will do.", "Whom should it greet", "closes issue 1", "Merged")
	expect.Equal(t, "the result", r.Succeeds("greeter-1").Status.Result, "Without a name, it prints: Hello, world!")
}
