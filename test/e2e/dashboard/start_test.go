//go:build e2e

package dashboard

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestARunIsStartedWithAFileInterruptedDownloadedFromAndRetried(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Template("default", harness.Script("false"))
	ns.Template("reader", harness.Script(`
		inputs=$(cat)
		case $inputs in *Stop.*) agentrun finish --failed "Stopped."; exit ;; esac
		cat "$(echo "$inputs" | grep -o '/[^"]*build.log')" | tee 'résumé 1.txt'; sleep 3600`))
	log := filepath.Join(t.TempDir(), "build.log")
	expect.NoError(t, os.WriteFile(log, []byte("the build broke\n"), 0o600))
	p := open(t, ns)
	p.press("n")
	p.sees("#template", "reader")
	p.press("/Read the log.")
	p.choose("#template", "reader")
	p.check(p.tab.Choose(p.ctx, "#files", log))
	p.looksRight("new")
	p.click("#start-run")
	p.sees("#crumbs h1", "read-the-log-")
	p.sees(".output", "the build broke")
	if facts := p.sees("#aside", "Started by"); strings.Contains(facts, "unknown") {
		t.Errorf("the run has no user:\n%s", facts)
	}

	p.press("/Stop.")
	p.click("#interrupt")
	p.sees("#status", "Error", "Stopped.")

	p.click(`.tabs [href$="diff"]`)
	saved := p.download("résumé 1.txt", func() { p.click(".file summary button") })
	expect.Equal(t, "the file", string(saved), "the build broke\n")
	p.click("#fetch input")
	p.press("missing\r")
	p.sees("#toast.failed", "not among the run's stored files")

	p.click("#retry")
	p.looksRight("retry")
	p.click("#retry-afresh")
	p.sees("#crumbs h1", "-retry-")
	p.sees(".output", "the build broke")
}

func TestAFolderIsDownloadedAndARunContinuedWithItsFiles(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Run("a", script(`mkdir -p report/pages; cat "$AGENTRUN_PROMPT_FILE" >>report/pages/told.txt; ln -sf /etc/passwd report/link
		agentrun finish --failed "Told: $(cat report/pages/told.txt)"`))
	ns.Run("never-began", v1.AgentRunSpec{Prompt: "Begin.", Cancel: v1.CancelSelf})
	p := open(t, ns)
	p.visitRun("a/diff")
	p.sees("#status", "Error", "Told: Begin.")
	p.sees(".file summary:not(:has(button))", "report/link", "new symbolic link")
	p.click("#fetch input")
	saved := p.download("report.zip, without its links", func() { p.press("report/\r") })
	archive, err := zip.NewReader(bytes.NewReader(saved), int64(len(saved)))
	expect.NoError(t, err)
	told, err := fs.ReadFile(archive, "pages/told.txt")
	expect.NoError(t, err)
	expect.Equal(t, "the file", string(told), "Begin.")
	expect.Equal(t, "the entries, without the link", len(archive.File), 2)
	p.looksRight("folder")

	p.click("#retry")
	p.click("#retry-continue")
	p.sees("#crumbs h1", "a-retry-")
	p.sees("#status", "Told: Begin.Continue")
	p.sees(".user", "Begin.", "Continue")
	p.looksRight("continued")

	p.visitRun("never-began")
	p.click("#retry")
	p.sees("#retry-afresh")
	p.lacks("#retry-continue")
}

// download returns the content of the file that an action has the browser save.
func (p *page) download(report string, action func()) []byte {
	p.t.Helper()
	p.holds(`(URL.createObjectURL = (real => blob => {
		blob.arrayBuffer().then(content => window.saved = btoa(String.fromCharCode(...new Uint8Array(content))));
		return real(blob);
	})(URL.createObjectURL), true)`)
	action()
	p.sees("#toast.done", "Fetched "+report)
	return await(p, "a file", "window.saved", func(content []byte) bool { return content != nil })
}

func TestOutputAndUsageAreShownAgainstTheBudget(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Create(&v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Name: "daily"}, Spec: v1.AgentBudgetSpec{Period: v1.PeriodDay, MaxTokens: new(int64(10_000))}})
	model := ns.Model(modelserver.Anthropic, modelserver.Steps(modelserver.Call("finish_task", `{"summary":"Found **three**.","output":{"count":3}}`)))
	ns.Run("a", v1.AgentRunSpec{Prompt: "Count.", Settings: model.Settings(), OutputSchema: &runtime.RawExtension{Raw: []byte(`{"type":"object"}`)}})
	p := open(t, ns)
	p.visitRun("a")
	p.sees("#run-output", `"count": 3`)
	p.sees("#status", "Found three.")

	p.click(`.top [href="/usage"]`)
	p.sees("#budgets", "daily", "Available", "of 10,000")
	p.holds(`parseFloat(document.querySelector(".meter rect").getAttribute("width")) > 0`)
	p.sees("#chart-Tokens", "daily: 10,000")
	p.sees("#by-model", "scripted")
	p.lacks("#chart-Cost")
	p.looksRight("usage")
}

func TestTriggersShowTheirStateAndRuns(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	p := open(t, ns)
	p.click(`.top [href="/triggers"]`)
	p.sees("#no-triggers")
	ns.Template("default", harness.Script(`agentrun finish "Nothing is out of date."`))
	ns.Create(&v1.AgentTrigger{ObjectMeta: metav1.ObjectMeta{Name: "nightly"}, Spec: v1.AgentTriggerSpec{Prompt: "Update.", Schedule: &v1.ScheduleTrigger{Cron: "0 2 * * *"}}})
	ns.Create(&v1.AgentTrigger{ObjectMeta: metav1.ObjectMeta{Name: "broken"}, Spec: v1.AgentTriggerSpec{Prompt: "Update.", Schedule: &v1.ScheduleTrigger{Cron: "0 2 * * *", TimeZone: "Mars/Olympus"}}})
	ns.Create(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "last-night", Labels: map[string]string{v1.TriggerLabel: "nightly"}}, Spec: v1.AgentRunSpec{Prompt: "Update."}})
	p.sees(`[data-trigger="nightly"]`, "Ready", "0 2 * * *", "next on", "last-night", "Nothing is out of date.")
	p.sees(`[data-trigger="broken"]`, "Not ready", "Mars/Olympus", "It has no runs")
	p.looksRight("triggers")
}
