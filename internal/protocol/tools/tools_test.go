package tools_test

import (
	"encoding/json"
	"reflect"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/tools"
)

func TestEveryOrchestrationToolHasAPlainObjectSchema(t *testing.T) {
	definitions := tools.Orchestration()
	if len(definitions) != 6 || tools.IsOrchestration("shell") {
		t.Errorf("got %d tools, or shell counts as one", len(definitions))
	}
	for _, definition := range definitions {
		var schema struct{ Type string }
		err := json.Unmarshal(definition.Schema, &schema)
		if err != nil || schema.Type != "object" || strings.Contains(string(definition.Schema), `"null"`) {
			t.Errorf("%s has the schema %s (%v)", definition.Name, definition.Schema, err)
		}
		if !tools.IsOrchestration(definition.Name) {
			t.Errorf("%s does not count as an orchestration tool", definition.Name)
		}
	}
}

func decode[T any](arguments string) error {
	_, err := tools.Decode[T](arguments)
	return err
}

func TestDecode(t *testing.T) {
	wait, send, spawn := decode[tools.WaitForEventsArgs], decode[tools.SendMessageArgs], decode[tools.RunAgentsArgs]
	for name, tc := range map[string]struct {
		decode    func(string) error
		arguments string
		// wantErr is a part of the error, or empty for none.
		wantErr string
	}{
		"no arguments are an empty object":    {wait, " ", ""},
		"null is an argument left out":        {wait, `{"until":null,"idle_timeout_seconds":null}`, ""},
		"a required argument is named":        {send, `{"to":"parent"}`, `"text"`},
		"a required argument may not be null": {send, `{"to":"parent","text":null}`, `"text"`},
		"null has no required argument":       {send, `null`, `"text"`},
		"an unknown argument lists the known": {send, `{"to":"a","text":"b","cc":"c"}`, "this tool takes: to, text"},
		"a wrong type is named":               {wait, `{"idle_timeout_seconds":"soon"}`, "integer"},
		"a fraction is no integer":            {wait, `{"idle_timeout_seconds":1.5}`, "integer"},
		"a number out of range is refused":    {wait, `{"idle_timeout_seconds":1e30}`, "idle_timeout_seconds"},
		"a wrong choice lists the right ones": {wait, `{"until":"all"}`, "all_children"},
		"nested arguments are checked":        {spawn, `{"agents":[{"name":"a"}]}`, `"prompt"`},
		"cut-off JSON is refused":             {send, `{"to":"a`, "one JSON object"},
		"trailing JSON is refused":            {wait, `{}{}`, "one JSON object"},
	} {
		t.Run(name, func(t *testing.T) {
			err := tc.decode(tc.arguments)
			if (err == nil) != (tc.wantErr == "") || err != nil && !strings.Contains(err.Error(), tc.wantErr) {
				t.Errorf("got %v, want an error with %q", err, tc.wantErr)
			}
		})
	}
}

func TestAValueThatCanMeanOnlyOneThingIsTaken(t *testing.T) {
	type args struct {
		N      int64         `json:"n,omitempty"`
		On     bool          `json:"on,omitempty"`
		Text   string        `json:"text,omitempty"`
		Agents []tools.Child `json:"agents,omitempty"`
	}
	child := args{Agents: []tools.Child{{Name: "1", Prompt: "p"}}}
	for arguments, want := range map[string]args{
		`{"n":30.0}`:                           {N: 30},
		`{"n":3e1}`:                            {N: 30},
		`{"n":" 30 "}`:                         {N: 30},
		`{"n":"30.0"}`:                         {N: 30},
		`{"n":"9007199254740993"}`:             {N: 9007199254740993},
		`{"on":"True"}`:                        {On: true},
		`{"text":1.10}`:                        {Text: "1.10"},
		`{"text":"[30]"}`:                      {Text: "[30]"},
		`{"agents":[{"name":1,"prompt":"p"}]}`: child,
		`{"agents":"[{\"name\":\"1\",\"prompt\":\"p\"}]"}`: child,
	} {
		if got, err := tools.Decode[args](arguments); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %+v, %v", arguments, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add(`{"agents":[{"name":"a","prompt":"b"}]}`)
	f.Add(`{"agents":[null]}`)
	f.Fuzz(func(t *testing.T, arguments string) {
		if args, err := tools.Decode[tools.RunAgentsArgs](arguments); err == nil && args.Agents == nil {
			t.Errorf("%q was accepted without its required argument", arguments)
		}
	})
}
