package agentrun_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"sigs.k8s.io/yaml"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

func parseSettings(w *world, text string) v1.Settings {
	w.t.Helper()
	var settings v1.Settings
	equal(w, "the error", yaml.UnmarshalStrict([]byte(text), &settings), nil)
	return settings
}

func encode(w *world, settings v1.Settings) string {
	encoded, err := json.Marshal(settings)
	equal(w, "the error", err, nil)
	return string(encoded)
}

func TestARunsSettingsMergeOverItsTemplates(t *testing.T) {
	const model = "model: {provider: Anthropic, name: m}\n"
	for name, c := range map[string]struct{ template, run, want string }{
		"the run's value wins": {"image: a\ninstructions: i", "image: b", "image: b\ninstructions: i"},
		"zero is a value":      {"idleOnCompleteSeconds: 60", "idleOnCompleteSeconds: 0", "idleOnCompleteSeconds: 0"},
		"objects merge by field": {
			"wait: {idleTimeoutSeconds: 1, hibernateAfterSeconds: 2}\nresources: {limits: {cpu: 1, memory: 1Gi}}",
			"wait: {idleTimeoutSeconds: 3}\nresources: {limits: {cpu: 2}}",
			"wait: {idleTimeoutSeconds: 3, hibernateAfterSeconds: 2}\nresources: {limits: {cpu: 2, memory: 1Gi}}",
		},
		"named lists merge by name": {
			"env: [{name: A, value: a}, {name: B, value: b}]", "env: [{name: C, value: c}, {name: A, value: x}]",
			"env: [{name: A, value: x}, {name: B, value: b}, {name: C, value: c}]",
		},
		"other lists are replaced":    {"workspace: {setup: [a, b]}", "workspace: {setup: [c]}", "workspace: {setup: [c]}"},
		"an empty list clears one":    {"approvals: {require: [shell]}", "approvals: {require: []}", "approvals: {require: []}"},
		"the agent is replaced whole": {"agent: {command: [a]}", "agent: {}", "agent: {}"},
		"the model is replaced whole": {"model: {provider: OpenAI, name: o, apiKeySecretRef: {name: s, key: k}}", "", ""},
		"pod templates merge as pods do": {
			"podTemplate: {spec: {containers: [{name: agent, workingDir: /a}]}}", "podTemplate: {spec: {containers: [{name: agent, tty: true}]}}",
			"podTemplate: {spec: {containers: [{name: agent, tty: true, workingDir: /a}]}}",
		},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: parseSettings(w, c.template)}}
			r := w.apply("p", v1.AgentRunSpec{Settings: parseSettings(w, model+c.run)})
			equal(w, "the settings", encode(w, *r.Status.Settings), encode(w, parseSettings(w, model+c.want)))
		})
	}
}

func TestSettings(t *testing.T) {
	rules{
		"a template's later edits reach new runs only, and no child of an older run": func(w *world) {
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: v1.Settings{Image: "old"}}}
			r := w.working()
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: v1.Settings{Image: "new"}}}
			equal(w, "the child's image", r.spawn("a").Status.Settings.Image, "old")
			equal(w, "a new run's image", w.create("q").Status.Settings.Image, "new")
		},
		"inherited approvals are never dropped in silence for a command agent": func(w *world) {
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: parseSettings(w, "approvals: {require: [shell]}")}}
			w.create("p").is(v1.PhaseError, v1.ReasonInvalidSettings)
		},
		"a podTemplate that cannot be merged is refused": func(w *world) {
			malformed := parseSettings(w, "podTemplate: {spec: {containers: [{name: {a: b}}]}}")
			w.templates["default"] = &v1.AgentTemplate{Spec: v1.AgentTemplateSpec{Settings: malformed}}
			r := w.create("p", func(spec *v1.AgentRunSpec) { spec.PodTemplate = malformed.PodTemplate })
			contains(w, "message", r.is(v1.PhaseError, v1.ReasonInvalidSettings).Status.Message, "podTemplate")
		},
		"settings too large for status are refused with the limit": func(w *world) {
			r := w.create("p", func(spec *v1.AgentRunSpec) { spec.Instructions = strings.Repeat("x", 256<<10) })
			contains(w, "message", r.is(v1.PhaseError, v1.ReasonInvalidSettings).Status.Message, "256 KiB")
		},
	}.check(t)
}

func TestEveryLimitIsKnownByItsFieldsName(t *testing.T) {
	w := newWorld(t)
	for field := range reflect.TypeFor[v1.Limits]().Fields() {
		name, _, _ := strings.Cut(field.Tag.Get("json"), ",")
		which, err := agentrun.ParseLimit(name)
		equal(w, "the error", err, nil)
		var limits v1.Limits
		*which.In(&limits) = new(int64(7))
		equal(w, "the limits", encode(w, v1.Settings{Limits: &limits}), `{"limits":{"`+name+`":7}}`)
	}
}
