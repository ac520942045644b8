package dashboard

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/url"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/client/fake"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/cli/session"
	"agentrun.dev/agentrun/internal/plugin/dashboard/board"
	"agentrun.dev/agentrun/internal/plugin/dashboard/guard"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/viewer"
)

// site is a dashboard of a fake cluster that has no gateway.
type site struct {
	t              *testing.T
	address, token string
}

func newSite(t *testing.T, runs ...client.Object) *site {
	t.Helper()
	cluster := fake.NewClientBuilder().WithScheme(session.Scheme()).WithObjects(runs...).Build()
	runsBoard, err := board.Open(t.Context(), follow.Runs(cluster))
	if err != nil {
		t.Fatal(err)
	}
	dashboard := &Dashboard{Board: runsBoard, Cluster: cluster, Connect: func(context.Context) (*viewer.Client, error) {
		return nil, errors.New("no gateway here")
	}}
	server := httptest.NewUnstartedServer(nil)
	g := guard.New(fmt.Sprint(server.Listener.Addr().(*net.TCPAddr).Port), func(string) {})
	server.Config.Handler = dashboard.Handler(g)
	server.Start()
	t.Cleanup(server.Close)
	s := &site{t: t, address: server.URL, token: g.Key()}
	_, s.token = s.ask("POST", "/api/session", nil)
	return s
}

func (s *site) ask(method, path string, form url.Values) (status int, text string) {
	s.t.Helper()
	request, _ := http.NewRequestWithContext(s.t.Context(), method, s.address+path, strings.NewReader(form.Encode()))
	request.Header = http.Header{"Origin": {s.address}, "Authorization": {"Bearer " + s.token}, "Content-Type": {"application/x-www-form-urlencoded"}}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	return response.StatusCode, string(body)
}

// page returns the first HTML for an address that holds want.
func (s *site) page(path, want string) string {
	s.t.Helper()
	dialer := websocket.Dialer{Subprotocols: []string{"agentrun", s.token}}
	socket, response, err := dialer.Dial("ws"+strings.TrimPrefix(s.address, "http")+"/api/live"+path, http.Header{"Origin": {s.address}})
	if err != nil {
		s.t.Fatal(err)
	}
	defer response.Body.Close()
	defer socket.Close()
	_ = socket.SetReadDeadline(time.Now().Add(time.Minute))
	for html := ""; ; {
		var f frame
		if err := socket.ReadJSON(&f); err != nil {
			s.t.Fatalf("%s never held %q: %v\n%s", path, want, err, html)
		}
		if len(f.Patches) == 0 {
			continue
		}
		if html = string(f.Patches[0].HTML); strings.Contains(html, want) {
			return html
		}
	}
}

func (s *site) runsOn(path string) string {
	s.t.Helper()
	var names []string
	for _, match := range regexp.MustCompile(`data-run="([^"]*)"`).FindAllStringSubmatch(s.page(path, "<main"), -1) {
		names = append(names, match[1])
	}
	return strings.Join(names, " ")
}

func newRun(name, parent string, phase v1.Phase, created int64) *v1.AgentRun {
	return &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: name, UID: types.UID("uid-" + name), CreationTimestamp: metav1.Unix(created, 0)},
		Spec:       v1.AgentRunSpec{Parent: parent},
		Status:     v1.AgentRunStatus{Phase: phase},
	}
}

func TestPagesListTheRightRunsInOrder(t *testing.T) {
	labelled := newRun("new", "", v1.PhaseInProgress, 9)
	labelled.Labels, labelled.Spec.Prompt = map[string]string{"team": "web"}, strings.Repeat("x ", 500)+"Translate the Menü, with retries=3, at https://example.test/?a=b===c"+strings.Repeat(" x", 500)
	s := newSite(t, labelled, newRun("root", "", v1.PhaseWaitingForEvents, 1), newRun("orphan", "gone", v1.PhaseError, 1),
		newRun("done", "root", v1.PhaseSuccess, 2), newRun("first", "root", v1.PhaseWaitingForEvents, 3), newRun("second", "root", "", 4),
		newRun("failed", "root", v1.PhaseError, 5), newRun("asks", "root", v1.PhaseBlocked, 6))
	for name, tt := range map[string]struct{ path, want string }{
		"roots that need attention, then the newest": {"/", "root orphan new"},
		"a phase, with children":                     {"/?children=yes&phase=Error", "failed orphan"},
		"a search finds children":                    {"/?q=+SEC+", "second"},
		"any part of a prompt, in any spelling":      {"/?q=menu%CC%88", "new"},
		"a label and a word":                         {"/?q=team%3Dweb+ne", "new"},
		"a prompt's word that looks like a label":    {"/?q=retries%3D3", "new"},
		"an address":                   {"/?q=" + url.QueryEscape("https://example.test/?a=b===c"), "new"},
		"a tree in which a child asks": {"/?phase=Blocked", "root"},
		"what needs a person":          {"/?phase=NeedsYou&children=yes", "asks root"},
		"another namespace":            {"/?namespace=other", ""},
		"a parent's list":              {"/?parent=root", "asks failed first second done"},
		"a parent's pills":             {"/runs/ns/root/details", "asks failed first second done"},
	} {
		if got := s.runsOn(tt.path); got != tt.want {
			t.Errorf("%s: got %q, want %q", name, got, tt.want)
		}
	}
}

func TestAPageHoldsOnlySoManyRuns(t *testing.T) {
	runs := []client.Object{newRun("root", "", v1.PhaseWaitingForEvents, 0)}
	for i := range pageSize + 2 {
		runs = append(runs, newRun(fmt.Sprint("c", i), "root", v1.PhasePending, int64(i)))
	}
	s := newSite(t, runs...)
	for path, want := range map[string]int{
		"/?parent=root": pageSize, "/?parent=root&page=2": 2, "/?parent=root&page=99": 2, "/?parent=root&page=-1": pageSize, "/runs/ns/root/details": maxPills,
	} {
		if got := len(strings.Fields(s.runsOn(path))); got != want {
			t.Errorf("%s shows %d runs, want %d", path, got, want)
		}
	}
}

func TestEveryPageKeepsTextAsTextAndSurvivesACycle(t *testing.T) {
	const text = `"><x-tag>`
	run := newRun("a", "b", v1.PhaseBlocked, 0)
	run.Spec.Prompt = text
	run.Status.BlockedAction = &v1.BlockedAction{ID: text, Kind: v1.BlockedOnApproval, Text: text}
	run.Status.Notification = &v1.Notification{Kind: v1.NotifyBlocked, Message: text}
	run.Status.PullRequests = []v1.PullRequest{{URL: text}}
	meta := metav1.ObjectMeta{Namespace: "ns", Name: "x"}
	s := newSite(t, run, newRun("b", "a", v1.PhasePending, 0),
		&v1.AgentTemplate{ObjectMeta: meta, Spec: v1.AgentTemplateSpec{Settings: v1.Settings{Model: &v1.Model{Name: text}}}},
		&v1.AgentTrigger{ObjectMeta: meta, Spec: v1.AgentTriggerSpec{Forge: &v1.ForgeTrigger{URL: text}}},
		&v1.AgentBudget{ObjectMeta: metav1.ObjectMeta{Namespace: "ns", Name: text}})
	for pattern := range pages {
		path := strings.NewReplacer("{$}", "", "{namespace}", "ns", "{name}", "a").Replace(pattern) + "?q=" + url.QueryEscape(text)
		if html := s.page(path, "&lt;x-tag&gt;"); strings.Contains(html, "<x-tag") || strings.Contains(html, `class="problem"`) {
			t.Errorf("%s is:\n%s", path, html)
		}
	}
}

func TestARunsPageSaysWhyItHasNoTranscript(t *testing.T) {
	s := newSite(t, newRun("a", "", v1.PhasePending, 0))
	s.page("/runs/ns/a", "no gateway here")
	s.page("/runs/ns/a/timeline", "no gateway here")
	s.page("/runs/ns/b", "No run b in ns")
}

func TestOnlyTheShellNeedsNoToken(t *testing.T) {
	s := newSite(t, newRun("secret", "", v1.PhasePending, 0))
	s.token = "wrong"
	for request, want := range map[string]int{
		"GET /": 200, "GET /runs/ns/secret": 200, "GET /assets/main.js": 200, "GET /templates/run.html": 404,
		"GET /api/session": 401, "POST /api/session": 401, "GET /api/live/": 401, "GET /api/live/runs/ns/secret": 401, "POST /api/runs/ns/secret": 401,
		"POST /api/runs/ns": 401, "GET /api/runs/ns/secret/file": 401,
	} {
		method, path, _ := strings.Cut(request, " ")
		if status, text := s.ask(method, path, nil); status != want || strings.Contains(text, "uid-secret") {
			t.Errorf("%s: status %d, want %d: %.200s", request, status, want, text)
		}
	}
}

func TestABadActionIsRefusedWithItsCause(t *testing.T) {
	s := newSite(t, newRun("a", "", v1.PhaseWaitingForEvents, 0))
	for name, tt := range map[string]struct{ uid, verb, text, want string }{
		"an earlier run of the name": {"old", "cancel", "", "has been deleted"},
		"only white space":           {"", "send", " \r\n", "is empty"},
		"too long a text":            {"", "send", strings.Repeat("x", 200<<10), "longer than 128 KiB"},
		"too long a form":            {"", "send", strings.Repeat("x", maxFormBytes), "too large"},
		"an unknown verb":            {"", "delete", "", "no action"},
	} {
		status, text := s.ask("POST", "/api/runs/ns/a", url.Values{"uid": {cmp.Or(tt.uid, "uid-a")}, "verb": {tt.verb}, "text": {tt.text}})
		if status < 400 || !strings.Contains(text, tt.want) {
			t.Errorf("%s: status %d, %q, want %q", name, status, text, tt.want)
		}
	}
}

func TestEveryIconOfThePhaseTableIsDrawn(t *testing.T) {
	_, shell := newSite(t).ask("GET", "/", nil)
	for phase, look := range display.Looks {
		if !strings.Contains(shell, `<symbol id="icon-`+string(phase)+`"`) {
			t.Errorf("the icon %s of %s has no drawing", look.Icon, phase)
		}
	}
}

func TestARepeatedStartCreatesOneRunAndAnotherIsRefusedItsName(t *testing.T) {
	s := newSite(t)
	start := func(key, name string) (int, string) {
		return s.ask("POST", "/api/runs/ns", url.Values{"key": {key}, "name": {name}, "text": {"Fix it."}})
	}
	_, first := start("k1", "")
	if status, again := start("k1", ""); status != http.StatusOK || again != first || !strings.HasPrefix(first, "started fix-it-") {
		t.Errorf("the first attempt gave %q, and its repeat %d %q", first, status, again)
	}
	if status, text := start("k2", strings.TrimPrefix(first, "started ")); status != http.StatusUnprocessableEntity || !strings.Contains(text, "already exists") {
		t.Errorf("another attempt gave %d %q", status, text)
	}
}

func TestARunsPageShowsWhoCostAndPullRequestAndNoModelThatIsNotUsed(t *testing.T) {
	run := newRun("a", "", v1.PhaseSuccess, 0)
	run.Annotations = map[string]string{v1.UserAnnotation: "a-developer"}
	run.Status.Usage = v1.Usage{Turns: 1, Cost: "0.421"}
	run.Status.Settings = &v1.Settings{Agent: &v1.Agent{Command: []v1.Argument{"true"}}, Model: &v1.Model{Name: "unused"}}
	run.Status.PullRequests = []v1.PullRequest{{URL: "https://example.test/pull/7", Number: 7, State: v1.PullRequestOpen, Checks: v1.ChecksFailed}}
	s := newSite(t, run)
	for _, path := range []string{"/", "/runs/ns/a/details"} {
		html := s.page(path, "<main")
		for _, want := range []string{"a-developer", ">0.42<", `href="https://example.test/pull/7"`, "PR #7 open, checks failed"} {
			if !strings.Contains(html, want) || strings.Contains(html, "unused") {
				t.Errorf("%s lacks %q, or shows the model:\n%s", path, want, html)
			}
		}
	}
}

func TestAPagesFirstFrameHasAllThatItWatches(t *testing.T) {
	in := func(namespace string) metav1.ObjectMeta {
		return metav1.ObjectMeta{Namespace: namespace, Name: "of-" + namespace}
	}
	s := newSite(t, &v1.AgentTemplate{ObjectMeta: in("shop")}, &v1.AgentTemplate{ObjectMeta: in("web")},
		&v1.AgentBudget{ObjectMeta: in("shop")}, &v1.AgentTrigger{ObjectMeta: in("shop")})
	for path, parts := range map[string][]string{
		"/new":                 {`id="namespace-web"`, "template-of-shop"},
		"/new?namespace=web":   {`id="namespace-shop"`, "template-of-web"},
		"/usage?namespace=web": {`id="namespace-shop"`},
		"/triggers":            {"of-shop"},
	} {
		html := s.page(path, "<main")
		for _, part := range parts {
			if !strings.Contains(html, part) {
				t.Errorf("the first frame of %s lacks %s:\n%s", path, part, html)
			}
		}
	}
}
