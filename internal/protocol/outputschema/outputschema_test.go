package outputschema_test

import (
	"fmt"
	"strings"
	"testing"

	"agentrun.dev/agentrun/internal/protocol/outputschema"
	"agentrun.dev/agentrun/test/expect"
)

func TestAnInvalidSchemaIsRefusedWithItsCause(t *testing.T) {
	doubling := `"d0":{}`
	for i := 1; i <= 20; i++ {
		doubling += fmt.Sprintf(`,"d%d":{"allOf":[{"$ref":"#/$defs/d%d"},{"$ref":"#/$defs/d%[2]d"}]}`, i, i-1)
	}
	for name, tt := range map[string]struct{ schema, cause string }{
		"a mistyped type":             {`{"properties":{"n":{"type":"integr"}}}`, `at /properties/n: the type "integr"`},
		"a mistyped keyword":          {`{"requird":["n"]}`, `"requird" is no keyword`},
		"a type in a schema's place":  {`{"properties":{"n":"integer"}}`, "must be an object"},
		"a keyword of the wrong kind": {`{"required":"n"}`, "required"},
		"a broken pattern":            {`{"pattern":"("}`, "pattern"},
		"a reference to elsewhere":    {`{"$ref":"other.json"}`, "must point into this schema"},
		"a reference to nothing":      {`{"$ref":"#/$defs/x"}`, "there is no schema"},
		"a reference to itself":       {`{"anyOf":[{"$ref":"#"}]}`, "leads back here"},
		"references that multiply":    {`{"$defs":{` + doubling + `}}`, "expand to more than"},
		"an unknown draft":            {`{"$schema":"draft-04"}`, "$schema must be"},
		"too deep":                    {strings.Repeat(`{"items":`, 40) + "{}" + strings.Repeat("}", 40), "nests more than"},
		"too large":                   {`{"title":"` + strings.Repeat("x", outputschema.MaxBytes) + `"}`, "the limit is"},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := outputschema.Compile(tt.schema)
			expect.Text(t, "the error", fmt.Sprint(err), tt.cause)
		})
	}
}

const tree = `{"type":"object","required":["count"],"properties":{"count":{"type":"integer"},"more":{"$ref":"#"}}}`

func TestAnOutputIsHeldToItsSchema(t *testing.T) {
	schema, err := outputschema.Compile(tree)
	expect.NoError(t, err)
	for name, tt := range map[string]struct{ output, want, cause string }{
		"white space, CRLF and a BOM change nothing": {output: "\uFEFF{\r\n \"count\": 3\r\n}\r\n", want: `{"count":3}`},
		"JSON within a string counts":                {output: `"{\"count\": 3}"`, want: `{"count":3}`},
		"none at all gets the schema":                {output: "null", cause: tree},
		"a missing field is named":                   {output: `{}`, cause: "count"},
		"a reference is followed":                    {output: `{"count":1,"more":{"count":"two"}}`, cause: "integer"},
		"broken JSON":                                {output: `{"count":`, cause: "not JSON"},
		"a number that cannot be stored":             {output: `{"count":1,"x":1e999}`, cause: "1e999"},
		"a character that breaks kubectl":            {output: `{"count":1,"x":"\u009b"}`, cause: "U+009B"},
		"too large":                                  {output: `{"count":1,"x":"` + strings.Repeat("x", outputschema.MaxBytes) + `"}`, cause: "the limit is"},
	} {
		t.Run(name, func(t *testing.T) {
			got, err := schema.Check([]byte(tt.output))
			expect.Equal(t, "the output", got, tt.want)
			expect.Text(t, "the error", fmt.Sprint(err), tt.cause)
		})
	}
}

func TestANestedSchemaKeepsItsReferences(t *testing.T) {
	inner, err := outputschema.Compile(tree)
	expect.NoError(t, err)
	nested, err := inner.Nested("/properties/output")
	expect.NoError(t, err)
	outer, err := outputschema.Compile(`{"properties":{"output":` + string(nested) + `}}`)
	expect.NoError(t, err)
	_, err = outer.Check([]byte(`{"output":{"count":1,"more":{}}}`))
	expect.Text(t, "the error", fmt.Sprint(err), "count")
}
