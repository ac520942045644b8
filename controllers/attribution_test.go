package controllers_test

import (
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

// editor returns the namespace as someone with the role that edit aggregates.
func (n namespace) editor(user string) namespace {
	must(n.t, n.Create(n.t.Context(), &rbacv1.RoleBinding{
		ObjectMeta: metav1.ObjectMeta{Name: user},
		RoleRef:    rbacv1.RoleRef{Kind: "ClusterRole", Name: "agentrun-editor"},
		Subjects:   []rbacv1.Subject{{Kind: "User", Name: user}},
	}))
	editor := n.as(user)
	n.eventually(user+" may create runs", func() bool { return editor.try("AgentRun", "probe", "") == nil })
	return editor
}

func TestNobodyCanGiveAFalseUserOrChangeOne(t *testing.T) {
	for kind, spec := range map[string]string{"AgentRun": "", "AgentMessage": "run: r, text: hello"} {
		t.Run(kind, func(t *testing.T) {
			admin := newNamespace(t)
			ana := admin.editor("ana")
			by := func(name, user string) *unstructured.Unstructured {
				object := ana.object(kind, name, spec)
				object.SetAnnotations(map[string]string{v1.UserAnnotation: user})
				return object
			}
			admin.eventually("the policy is in force", func() bool { return ana.Create(t.Context(), by("x", "bob"), client.DryRunAll) != nil })
			refusedFor(t, ana.Create(t.Context(), by("false", "bob")), "must be your own name, ana")
			refusedFor(t, admin.Create(t.Context(), by("false", "bob")), "must be your own name")

			restored := by("restored", "bob")
			restored.SetAnnotations(map[string]string{v1.UserAnnotation: "bob", "agentrun.dev/id": "3f2c1e0a-0000-4000-8000-000000000000"})
			if ana.Create(t.Context(), restored.DeepCopy()) == nil {
				t.Error("an editor could pass for a restorer")
			}
			must(t, admin.Create(t.Context(), restored))

			own := by("own", "ana")
			must(t, ana.Create(t.Context(), own))
			replace := func(user string) error {
				object := ana.object(kind, "own", spec)
				if user != "" {
					object = by("own", user)
				}
				object.SetResourceVersion(own.GetResourceVersion())
				err := ana.Update(t.Context(), object)
				if err == nil {
					own = object
				}
				return err
			}
			must(t, replace("ana"))
			refusedFor(t, replace("bob"), "cannot be added or changed")
			// As kubectl replace does with the manifest that the object came from.
			must(t, replace(""))
			refusedFor(t, replace("bob"), "cannot be added or changed")
		})
	}
}

func TestAnEditorCanReadABudgetAndNotChangeIt(t *testing.T) {
	admin := newNamespace(t)
	admin.apply("AgentBudget", "daily", "period: Day, maxTokens: 10")
	ana := admin.editor("ana")
	budget := get[v1.AgentBudget](ana, "daily")
	refusedFor(t, ana.patch("AgentBudget", "daily", "maxTokens: 1000"), "forbidden")
	refusedFor(t, ana.Delete(t.Context(), budget), "forbidden")
	refusedFor(t, ana.try("AgentPriceList", "default", ""), "forbidden")
}

func TestAnInvalidBudgetPriceOrFileIsRefusedWithItsCause(t *testing.T) {
	n := newNamespace(t)
	for _, tt := range []struct{ kind, name, spec, cause string }{
		{"AgentBudget", "b", "period: Week, maxTokens: 1", `"Day", "Month"`},
		{"AgentBudget", "b", "period: Day", "needs maxTokens, maxCost or both"},
		{"AgentBudget", "b", "period: Day, maxCost: '$100'", "no sign, currency or comma"},
		{"AgentPriceList", "default", "models: [{name: m, input: '-1', output: '1'}]", "spec.models[0].input"},
		{"AgentPriceList", "default", "models: [{name: m, input: '1', output: '1'}, {name: m, input: '2', output: '2'}]", "Duplicate"},
		{"AgentPriceList", "mine", "", "must be default"},
		{"AgentMessage", "m", "run: r, text: x, files: [{name: ../x, upload: u}]", "spec.files[0].name"},
		{"AgentMessage", "m", "run: r, text: x, files: [{name: '..', upload: u}]", "spec.files[0].name"},
		{"AgentMessage", "m", "run: r, text: x, kind: Event, interrupt: true", "only for a user's own words"},
		{"AgentRun", "r", "files: [{name: x, upload: u}]", "needs a prompt"},
	} {
		t.Run(strings.ReplaceAll(tt.spec, "/", " "), func(t *testing.T) { refusedFor(t, n.try(tt.kind, tt.name, tt.spec), tt.cause) })
	}
}
