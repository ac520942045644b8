package controllers_test

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	kstatus "github.com/fluxcd/cli-utils/pkg/kstatus/status"
	lua "github.com/yuin/gopher-lua"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/meta"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// inGit leaves out what the API server fills in, and spells quantities as Go would not.
const inGit = `
{apiVersion: agentrun.dev/v1, kind: AgentTemplate, metadata: {name: shared, labels: {%[1]s}}, spec: {agent: {command: [x]}, ttlSecondsAfterDone: 60}}
---
apiVersion: agentrun.dev/v1
kind: AgentRun
metadata: {name: p, labels: {%[1]s}}
spec:
  templateName: shared
  prompt: ""
  env: [{name: A, valueFrom: {fieldRef: {fieldPath: metadata.name}}}]
  resources: {requests: {cpu: "0.5", memory: 1024Mi}}
  podTemplate: {metadata: {labels: {team: web}}}
---
{apiVersion: agentrun.dev/v1, kind: AgentMessage, metadata: {name: hint, labels: {%[1]s}}, spec: {run: p, text: go}}
`

// kubectl returns a way to give the real kubectl a manifest.
func (n namespace) kubectl(manifest string) func(command string) {
	user, err := environment.AddUser(envtest.User{Name: n.name, Groups: []string{"system:masters"}}, nil)
	must(n.t, err)
	kubectl, err := user.Kubectl()
	path := filepath.Join(n.t.TempDir(), "manifest.yaml")
	must(n.t, errors.Join(err, os.WriteFile(path, []byte(manifest), 0o600)))
	cache := n.t.TempDir()
	return func(command string) {
		n.t.Helper()
		if _, stderr, err := kubectl.Run(append(strings.Fields(command), "--namespace", n.name, "--filename", path, "--cache-dir", cache)...); err != nil {
			said, _ := io.ReadAll(stderr)
			n.t.Fatalf("kubectl %s: %v: %s", command, err, said)
		}
	}
}

func TestApplyingAgainRunsNothingAgain(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ tool, labels, apply string }{
		{"kubectl", "", "apply"},
		{"Flux", "kustomize.toolkit.fluxcd.io/name: apps", "apply --server-side --force-conflicts --field-manager kustomize-controller"},
		{"Argo CD", "app.kubernetes.io/instance: apps", "apply --field-manager argocd-controller"},
	} {
		t.Run(c.tool, func(t *testing.T) {
			m := newManaged(t)
			kubectl := m.kubectl(fmt.Sprintf(inGit, c.labels))
			kubectl(c.apply)
			pod := m.boot("p", 1)
			message := m.awaitMessage("hint", "Delivered")
			m.finish(pod, "done")
			before := m.await("p", "Success")

			for _, again := range []string{c.apply, "apply --force", "apply --server-side", "replace", c.apply} {
				kubectl(again)
			}
			run := get[v1.AgentRun](m.namespace, "p")
			if run.UID != before.UID || run.Generation != 1 || run.Status.Ledger.Inbox.Accepted != 1 || run.Status.Turn.Number != 1 {
				t.Fatalf("applying again has changed the run: %+v", run)
			}
			if again := get[v1.AgentMessage](m.namespace, "hint"); again.UID != message.UID || again.Generation != 1 || again.Status.Phase != v1.MessageDelivered {
				t.Fatalf("applying again has changed the message: %+v", again)
			}

			if c.tool == "kubectl" {
				m.eventually("the run owns the message again", func() bool { return agentrun.OwningRun(get[v1.AgentMessage](m.namespace, "hint")) == run.UID })
				m.pass(time.Hour, run)
				m.eventually("the TTL deletes the run", func() bool { return get[v1.AgentRun](m.namespace, "p") == nil })
				return
			}
			m.pass(time.Hour, run)
			// The status of a later generation shows that the operator has looked since.
			must(t, m.patch("AgentRun", "p", "ttlSecondsAfterDone: 0"))
			m.eventually("the run says why it is kept", func() bool {
				kept := meta.FindStatusCondition(m.await("p", "Success").Status.Conditions, v1.ConditionKept)
				return kept != nil && kept.ObservedGeneration == 2 && strings.Contains(kept.Message, c.tool)
			})

			// Deleting the run runs it again, as was asked. Its message has been sent, and stays so.
			must(t, m.Delete(t.Context(), run))
			m.pass(time.Second, message)
			kubectl(c.apply)
			m.boot("p", 1)
			m.await("p", "Success NoInitialTurn")
			m.stop()
			// An owner would have the message deleted with the run, and then sent again.
			if again := get[v1.AgentMessage](m.namespace, "hint"); len(again.OwnerReferences) > 0 || again.UID != message.UID {
				t.Errorf("the operator has taken over a message of %s: %+v", c.tool, again.ObjectMeta)
			}
		})
	}
}

// health is what Flux's own library and the shipped Lua make of an object.
func (n namespace) health(kind, name string) string {
	object := n.object(kind, name, "")
	must(n.t, n.Get(n.t.Context(), client.ObjectKey{Name: name}, object))
	flux, err := kstatus.Compute(object)
	must(n.t, err)

	var settings corev1.ConfigMap
	patch, err := os.ReadFile("../config/argocd/health.yaml")
	must(n.t, errors.Join(err, yaml.UnmarshalStrict(patch, &settings)))
	// Argo CD gives a user's script no string library.
	state := lua.NewState(lua.Options{SkipOpenLibs: true})
	defer state.Close()
	state.Push(state.NewFunction(lua.OpenBase))
	state.Call(0, 0)
	state.SetGlobal("obj", luaValue(state, object.Object))
	must(n.t, state.DoString(settings.Data["resource.customizations.health.agentrun.dev_"+kind]))
	argo := state.CheckTable(-1)
	return fmt.Sprintf("%s and %s (%s), for %s", flux.Status, argo.RawGetString("status"), argo.RawGetString("message"), flux.Message)
}

func luaValue(state *lua.LState, value any) lua.LValue {
	table := state.NewTable()
	switch value := value.(type) {
	case string:
		return lua.LString(value)
	case int64:
		return lua.LNumber(value)
	case bool:
		return lua.LBool(value)
	case []any:
		for _, item := range value {
			table.Append(luaValue(state, item))
		}
	case map[string]any:
		for key, item := range value {
			table.RawSetString(key, luaValue(state, item))
		}
	}
	return table
}

func TestFluxAndArgoCDReadHealthRightly(t *testing.T) {
	t.Parallel()
	m := newManaged(t)
	expect := func(n namespace, kind, name, want string) {
		t.Helper()
		if got := n.health(kind, name); !strings.HasPrefix(got, want) {
			t.Errorf("the %s %s reads as %q, want %q", kind, name, got, want)
		}
	}
	run := func(name, state, want string) {
		t.Helper()
		m.await(name, state)
		expect(m.namespace, "AgentRun", name, want)
	}
	message := func(name, spec, state, want string) {
		t.Helper()
		m.apply("AgentMessage", name, spec)
		m.awaitMessage(name, state)
		expect(m.namespace, "AgentMessage", name, want)
	}

	unwatched := newNamespace(t)
	for kind, spec := range map[string]string{"AgentRun": "", "AgentMessage": "run: p, text: go"} {
		unwatched.apply(kind, "p", spec)
		expect(unwatched, kind, "p", "InProgress and Progressing (waiting for the operator)")
	}
	m.apply("AgentTemplate", "shared", "")
	template := m.object("AgentTemplate", "shared", "")
	must(t, m.Get(t.Context(), client.ObjectKeyFromObject(template), template))
	if flux, err := kstatus.Compute(template); err != nil || flux.Status != kstatus.CurrentStatus {
		t.Errorf("a template reads as %+v, %v", flux, err)
	}

	m.apply("AgentRun", "stuck", "templateName: missing")
	run("stuck", "Pending TemplateNotFound", "InProgress and Progressing (Pending: ")
	must(t, m.patch("AgentRun", "stuck", "cancel: Self"))
	run("stuck", "Cancelled", "Failed and Degraded (Cancelled")

	pod := m.working("p", "")
	run("p", "InProgress", "InProgress and Progressing (InProgress)")
	m.wait(pod)
	run("p", "WaitingForEvents", "InProgress and Progressing (WaitingForEvents: waiting for events), for waiting for events")
	message("wake", "run: p, text: go", "Delivered", "Current and Healthy (Delivered)")
	message("early", "run: later, text: go", "Queued", "InProgress and Progressing (Queued: waiting for the run")
	message("stray", "run: p, approval: {id: none, decision: Approve}", "Rejected", "Failed and Degraded (Rejected: the run is not blocked")
	m.endTurn(pod, &pb.TurnEnded{Outcome: &pb.TurnEnded_Question_{Question: &pb.TurnEnded_Question{Id: "1", Text: "Which one?"}}})
	run("p", "Blocked", "InProgress and Suspended (Blocked")

	m.finish(m.working("good", ""), "done")
	run("good", "Success", "Current and Healthy (Success")
	m.working("late", "limits: {activeDeadlineSeconds: 1}")
	m.pass(5*time.Second, &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "late"}})
	run("late", "Error LimitReached", "Failed and Degraded (Error: ")
}
