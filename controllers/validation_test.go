package controllers_test

import (
	"encoding/json"
	"reflect"
	"slices"
	"strings"
	"testing"

	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

func TestAnInvalidManifestIsRefusedNamingTheField(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	settings := map[string]string{
		"agent: {command: []}":                                                                    "spec.agent.command",
		"agent: {command: [x]}, approvals: {require: [shell]}":                                    "spec.approvals",
		"agent: {acp: {}}":                                                                        "spec.agent.acp",
		"agent: {acp: {preset: Cursor}}":                                                          "spec.agent.acp.preset",
		"agent: {acp: {preset: Codex, command: [x]}}":                                             "spec.agent.acp",
		"agent: {acp: {preset: Codex}, command: [x]}":                                             "spec.agent",
		"agent: {acp: {command: [x], sessionPaths: [../etc]}}":                                    "spec.agent.acp.sessionPaths[0]",
		"agent: {acp: {preset: Gemini}}, model: {provider: OpenAI, name: m}":                      "spec.model.provider",
		"agent: {acp: {preset: Codex}}, model: {provider: OpenAI, name: m, api: ChatCompletions}": "spec.model.api",
		"model: {provider: Other, name: m}":                                                       "spec.model.provider",
		"model: {provider: Anthropic}":                                                            "spec.model.name",
		"model: {provider: Anthropic, name: m, api: Responses}":                                   "spec.model.api",
		"model: {provider: OpenAI, name: m, baseURL: 'https://u:p@host'}":                         "spec.model.baseURL",
		"model: {provider: OpenAI, name: m, apiKeySecretRef: {name: llm}}":                        "spec.model.apiKeySecretRef.key",
		"mcpServers: [{name: a}]":                                                                 "spec.mcpServers[0]",
		"mcpServers: [{name: a, command: [x]}, {name: a, command: [x]}]":                          "spec.mcpServers[1]",
		"mcpServers: [{name: a, command: [x], headers: [{name: h}]}]":                             "spec.mcpServers[0].headers",
		"workspace: {repositories: [{url: 'https://token@host/a'}]}":                              "spec.workspace.repositories[0].url",
		"workspace: {repositories: [{url: github.com/team/app}]}":                                 "spec.workspace.repositories[0].url",
		"workspace: {repositories: [{url: --upload-pack=x}]}":                                     "spec.workspace.repositories[0].url",
		"workspace: {repositories: [{url: 'https://h/a', path: a/../../b}]}":                      "spec.workspace.repositories[0].path",
		"workspace: {repositories: [{url: 'https://h/a', path: /etc}]}":                           "spec.workspace.repositories[0].path",
		"image: 'golang '":                  "spec.image",
		"idleOnCompleteSeconds: -1":         "spec.idleOnCompleteSeconds",
		"wait: {hibernateAfterSeconds: -1}": "spec.wait.hibernateAfterSeconds",
		"onWorkerLoss: Retry":               "spec.onWorkerLoss",
		"ttlSecondsAfterDone: -1":           "spec.ttlSecondsAfterDone",
		"limits: {maxActiveChildren: 0}":    "spec.limits.maxActiveChildren",
		"limits: {maxChildren: 2001}":       "spec.limits.maxChildren",
		"podTemplate: text":                 "spec.podTemplate",
		"skipInitialTurn: true":             "spec.skipInitialTurn",
	}
	// Fewer characters than the limit, and more bytes.
	tooLong := strings.Repeat("é", 65_537)
	for kind, cases := range map[string][]map[string]string{
		"AgentTemplate": {settings},
		"AgentRun": {settings, {
			"prompt: " + tooLong: "spec.prompt", "cancel: All": "spec.cancel", "parent: Upper": "spec.parent", "templateName: a/b": "spec.templateName",
		}},
		"AgentMessage": {{
			"text: x": "spec.run", "run: p": "spec.text", `run: p, text: " \r\n"`: "spec.text", "run: p, text: " + tooLong: "spec.text",
			"run: p, text: x, kind: Event, answers: q":                  "spec.answers",
			"run: p, text: x, kind: Other":                              "spec.kind",
			"run: p, approval: {id: a, decision: Maybe}":                "spec.approval.decision",
			"run: p, kind: Event, approval: {id: a, decision: Approve}": "spec.approval",
			"run: p, from: q, approval: {id: a, decision: Approve}":     "spec.approval",
		}},
	} {
		for _, fields := range cases {
			for spec, field := range fields {
				refusedFor(t, n.try(kind, "a", spec), field)
			}
		}
	}
	refusedFor(t, n.try("AgentRun", strings.Repeat("a", 64), ""), "metadata.name")
	must(t, n.try("AgentRun", strings.Repeat("a", 63), "prompt: "+tooLong[2:]))
}

func TestOnlyCancelLimitsAndTheTTLMayBeEdited(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	values := map[string]string{
		"prompt": "x", "templateName": "x", "parent": "x", "handoff": "{fromRun: x}", "cancel": "Self", "agent": "{command: [x]}",
		"model": "{provider: OpenAI, name: x}", "instructions": "x", "mcpServers": "[{name: x, command: [x]}]", "approvals": "{require: [x]}",
		"workspace": "{setup: [x]}", "image": "x", "env": "[{name: x}]", "envFrom": "[{prefix: x}]", "resources": "{claims: [{name: x}]}",
		"serviceAccountName": "x", "podTemplate": "{spec: {hostname: x}}", "idleOnCompleteSeconds": "1", "wait": "{idleTimeoutSeconds: 1}",
		"onWorkerLoss": "End", "ttlSecondsAfterDone": "1", "limits": "{maxTurns: 1}", "outputSchema": "{title: x}", "network": "{cloudMetadata: true}",
		"files": "[{name: a, upload: x}]",
	}
	other := strings.NewReplacer("x]", "z]", "x}", "z}", "1", "2", "End", "Replace", "Self", "Tree", "true", "false")
	for _, field := range reflect.VisibleFields(reflect.TypeFor[v1.AgentRunSpec]()) {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		if field.Anonymous {
			continue
		}
		value, ok := values[name]
		if !ok {
			t.Fatalf("this test needs a value for spec.%s", name)
		}
		changed := other.Replace(value)
		if changed == value {
			changed = "z"
		}
		with, without := "with-"+strings.ToLower(name), "without-"+strings.ToLower(name)
		// Files need a prompt.
		rest := map[string]string{"files": "prompt: x, "}[name]
		n.apply("AgentRun", with, rest+name+": "+value)
		n.apply("AgentRun", without, rest)
		must(t, n.patch("AgentRun", with, name+": "+value+", ttlSecondsAfterDone: 5"))
		for _, err := range []error{n.patch("AgentRun", without, name+": "+value), n.patch("AgentRun", with, name+": "+changed), n.patch("AgentRun", with, name+": null")} {
			if slices.Contains([]string{"cancel", "limits", "ttlSecondsAfterDone"}, name) {
				must(t, err)
			} else {
				refusedFor(t, err, ": spec."+name+": cannot be changed. Create a new run")
			}
		}
	}

	refusedFor(t, n.patch("AgentRun", "with-prompt", "prompt: z, image: z, cancel: Self"), ": spec.image: cannot be changed. spec.prompt: cannot be changed.")

	n.apply("AgentMessage", "hint", "run: p, text: x")
	must(t, n.patch("AgentMessage", "hint", "run: p, text: x"))
	refusedFor(t, n.patch("AgentMessage", "hint", "text: z"), "cannot be changed")
}

func TestRunsCanBeSelectedByPhaseAndParent(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	n.apply("AgentRun", "p", "")
	n.apply("AgentRun", "c", "parent: p")
	run := get[v1.AgentRun](n, "p")
	run.Status.Phase = v1.PhaseWaitingForEvents
	must(t, n.Status().Update(t.Context(), run))
	for want, selector := range map[string]client.MatchingFields{"p": {"status.phase": "WaitingForEvents"}, "c": {"spec.parent": "p"}} {
		var list v1.AgentRunList
		if must(t, n.List(t.Context(), &list, selector)); len(list.Items) != 1 || list.Items[0].Name != want {
			t.Errorf("%v selects %d runs, want %s", selector, len(list.Items), want)
		}
	}
}

func TestTheCRDsFitPlainKubectlApply(t *testing.T) {
	t.Parallel()
	newNamespace(t)
	for _, crd := range environment.CRDs {
		// kubectl apply keeps the whole object in an annotation.
		if encoded, err := json.Marshal(crd.Spec); err != nil || len(encoded) > 250<<10 {
			t.Errorf("%s takes %d bytes: %v", crd.Name, len(encoded), err)
		}
	}
}

// schema is the part of an OpenAPI schema that documents and bounds a field.
type schema struct {
	Type, Format, Description string
	Properties                map[string]schema
	Items                     *schema
	Enum                      []string
	MaxLength, MaxItems       *int
	Minimum, Maximum          *float64
}

func (s schema) check(t *testing.T, path string) {
	// These are Kubernetes' own types.
	if slices.Contains([]string{".apiVersion", ".kind", ".metadata", ".spec.env[]", ".spec.envFrom[]", ".spec.resources", ".status.conditions[]"}, path) {
		return
	}
	bounded := true
	switch s.Type {
	case "string":
		bounded = s.MaxLength != nil || s.Enum != nil || s.Format == "date-time"
	case "array":
		bounded = s.MaxItems != nil
		s.Items.check(t, path+"[]")
	case "integer":
		bounded = s.Minimum != nil && (s.Maximum != nil || strings.HasPrefix(path, ".status"))
	}
	if !bounded || s.Description == "" && !strings.HasSuffix(path, "[]") {
		t.Errorf("%s lacks a bound or a description", path)
	}
	for name, property := range s.Properties {
		property.check(t, path+"."+name)
	}
}

func TestEveryFieldHasADescriptionAndABound(t *testing.T) {
	t.Parallel()
	newNamespace(t)
	if len(environment.CRDs) != 7 {
		t.Fatalf("found %d CRDs", len(environment.CRDs))
	}
	for _, crd := range environment.CRDs {
		var root schema
		encoded, err := json.Marshal(crd.Spec.Versions[0].Schema.OpenAPIV3Schema)
		must(t, err)
		must(t, json.Unmarshal(encoded, &root))
		root.check(t, "")
	}
}

func TestWhatDependsOnWhoIsAsking(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	bind := func(user, kind, role string) namespace {
		must(t, n.Create(t.Context(), &rbacv1.RoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: user}, RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: []rbacv1.Subject{{Kind: "User", Name: user}},
		}))
		return n.as(user)
	}
	must(t, n.Create(t.Context(), &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "creator"}, Rules: []rbacv1.PolicyRule{
		{APIGroups: []string{"agentrun.dev"}, Resources: []string{"agentruns", "agentmessages"}, Verbs: []string{"create"}},
	}}))
	ci, editor, manager := bind("ci", "Role", "creator"), bind("editor", "ClusterRole", "agentrun-editor"), n.as(managerAccount)

	for _, c := range []struct {
		kind, spec, field string
		refused, allowed  namespace
	}{
		{"AgentRun", "parent: p", "spec.parent", ci, editor},
		{"AgentRun", "handoff: {fromRun: p}", "spec.handoff.fromRun", ci, editor},
		{"AgentMessage", "run: p, approval: {id: a, decision: Approve}", "spec.approval", ci, editor},
		{"AgentMessage", "run: p, text: x, from: q", "spec.from", n, manager},
	} {
		// Policies and roles take a moment to reach the API server's caches.
		n.eventually(c.field+" takes a right", func() bool {
			err := c.refused.try(c.kind, "a", c.spec)
			return err != nil && strings.Contains(err.Error(), c.field) && c.allowed.try(c.kind, "a", c.spec) == nil
		})
	}
	must(t, ci.try("AgentRun", "a", "prompt: go"))
	must(t, ci.try("AgentMessage", "a", "run: p, text: x, kind: Event"))
	editor.apply("AgentRun", "p", "")
	refusedFor(t, editor.Status().Update(t.Context(), get[v1.AgentRun](n, "p")), "forbidden")
}
