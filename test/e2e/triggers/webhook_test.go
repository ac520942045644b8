//go:build e2e

package triggers

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

const token = "made-up-webhook-token"

// post returns the status 0 if there is no answer.
func post(url, body string, header http.Header) (status int, answer string) {
	request, err := http.NewRequest(http.MethodPost, url, strings.NewReader(body))
	if err != nil {
		return 0, err.Error()
	}
	request.Header = header
	response, err := (&http.Client{Timeout: 20 * time.Second}).Do(request)
	if err != nil {
		return 0, err.Error()
	}
	defer response.Body.Close()
	text, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(text)
}

func awaitService(ns *harness.Namespace, url string) {
	ns.Eventually("the Service answers a stranger with 401", func() bool {
		status, _ := post(url, "{}", http.Header{})
		return status == http.StatusUnauthorized
	})
}

func onWebhook(t *testing.T) (ns *harness.Namespace, url string) {
	ns = harness.New(t)
	ns.Secret("hook", map[string]string{"token": token + "\n"})
	ns.Template(v1.DefaultTemplateName, harness.Script(`case $(cat) in *resolved*) agentrun finish Resolved ;; *) agentrun wait ;; esac`))
	ns.Trigger("alerts", v1.AgentTriggerSpec{Prompt: "Find the cause.", Webhook: &v1.WebhookTrigger{
		SecretName: "hook", Filter: "body.commonLabels.severity == 'page'", Key: "body.groupKey",
	}})
	ns.AwaitTrigger("alerts", v1.ReasonListening)
	url = ns.WebhookURL("alerts")
	awaitService(ns, url)
	return ns, url
}

func TestDeliveriesWithOneKeyGoOnceToOneRunUntilItEnds(t *testing.T) {
	t.Parallel()
	ns, url := onWebhook(t)
	deliver := func(id, key, severity, status string) string {
		t.Helper()
		body := fmt.Sprintf(`{"groupKey":%q,"commonLabels":{"severity":%q},"status":%q}`, key, severity, status)
		code, answer := post(url, body, http.Header{"Authorization": {"Bearer " + token}, "Idempotency-Key": {id}})
		expect.Equal(t, "the status of "+answer, code, http.StatusOK)
		return gjson.Get(answer, "run").String()
	}
	expect.Equal(t, "the run of what is filtered", deliver("0", "a", "info", "firing"), "")
	first := deliver("1", "a", "page", "firing")
	expect.Text(t, "the prompt", ns.Await(first, harness.Waiting()).Spec.Prompt, "Find the cause.\n\n", "<outside-text>\n{\"groupKey\":\"a\"")
	expect.Equal(t, "the run of the same key", deliver("2", "a", "page", "resolved"), first)
	ns.Succeeds(first)
	expect.Equal(t, "the runs of repeats", []string{deliver("1", "a", "page", "firing"), deliver("2", "a", "page", "resolved")}, []string{first, first})
	deliver("3", "a", "page", "firing")
	deliver("4", "b", "page", "firing")
	expect.Equal(t, "runs, and the first one's inputs", []int{len(ns.TriggeredRuns("alerts")), len(ns.Transcript(first).InputTexts())}, []int{3, 2})

	code, answer := post(url, "{}", http.Header{"Authorization": {"Bearer " + token}})
	expect.Text(t, "the answer to a body without the field", fmt.Sprint(code, answer), "422", "commonLabels")
}

const alertmanagerConfig = `
route: {receiver: agent, group_by: [alertname], group_wait: 0s, group_interval: 1s}
receivers:
  - name: agent
    webhook_configs:
      - {url: %q, http_config: {authorization: {credentials: %q}}}
`

// startAlertmanager returns the address of its alerts.
func startAlertmanager(t *testing.T, webhook string) string {
	program, err := exec.Command("../../../hack/alertmanager.sh").Output()
	expect.NoError(t, err)
	dir := t.TempDir()
	expect.NoError(t, os.WriteFile(filepath.Join(dir, "config.yaml"), fmt.Appendf(nil, alertmanagerConfig, webhook, token), 0o600))
	free, err := net.Listen("tcp", "127.0.0.1:0")
	expect.NoError(t, err)
	expect.NoError(t, free.Close())
	server := exec.CommandContext(t.Context(), strings.TrimSpace(string(program)),
		"--config.file=config.yaml", "--storage.path=data", "--cluster.listen-address=", "--web.listen-address="+free.Addr().String())
	server.Dir, server.Env, server.Stderr = dir, []string{}, t.Output()
	expect.NoError(t, server.Start())
	// It ends by being killed.
	t.Cleanup(func() { _ = server.Wait() })
	return "http://" + free.Addr().String() + "/api/v2/alerts"
}

func TestARealAlertmanagerStartsARunAndWakesIt(t *testing.T) {
	t.Parallel()
	ns, url := onWebhook(t)
	alerts := startAlertmanager(t, url)
	began := time.Now()
	alert := func(ends time.Time) {
		body := fmt.Sprintf(`[{"labels":{"alertname":"DiskFull","severity":"page"},"startsAt":%q,"endsAt":%q}]`, began.Format(time.RFC3339), ends.Format(time.RFC3339))
		ns.Eventually("Alertmanager takes the alert", func() bool {
			status, _ := post(alerts, body, http.Header{"Content-Type": {"application/json"}})
			return status == http.StatusOK
		})
	}
	alert(began.Add(time.Hour))
	ns.Eventually("there is a run", func() bool { return len(ns.TriggeredRuns("alerts")) > 0 })
	run := ns.Await(ns.TriggeredRuns("alerts")[0].Name, harness.Waiting())
	expect.Text(t, "the prompt", run.Spec.Prompt, "DiskFull", `"status":"firing"`)
	alert(time.Now())
	expect.Equal(t, "the result", ns.Succeeds(run.Name).Status.Result, "Resolved")
	expect.Equal(t, "runs", len(ns.TriggeredRuns("alerts")), 1)
}
