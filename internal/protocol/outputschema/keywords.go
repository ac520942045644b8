package outputschema

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
)

// object is a decoded JSON object.
type object = map[string]any

// A validator ignores a keyword that it does not know, so a mistyped one would check nothing.
var (
	// These hold one schema or a list of them, and those in sameValue apply it to the value itself.
	sameValue  = strings.Fields("allOf anyOf oneOf not if then else")
	innerValue = strings.Fields("items prefixItems additionalItems unevaluatedItems contains additionalProperties unevaluatedProperties propertyNames")
	// These hold schemas by name.
	named = strings.Fields("properties patternProperties dependentSchemas $defs definitions")
	plain = strings.Fields(`$schema $id $ref $comment title description default examples deprecated readOnly writeOnly format
		type enum const multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength pattern contentEncoding contentMediaType
		minItems maxItems uniqueItems minContains maxContains minProperties maxProperties required dependentRequired`)
	known = slices.Concat(sameValue, innerValue, named, plain)

	types  = strings.Fields("object array string integer number boolean null")
	drafts = []string{"https://json-schema.org/draft/2020-12/schema", "http://json-schema.org/draft-07/schema#", "https://json-schema.org/draft-07/schema#"}

	escaper = strings.NewReplacer("~", "~0", "/", "~1")
)

// subschemas returns what one keyword of a schema holds, by JSON pointer.
func subschemas(pointer, keyword string, value any) object {
	pointer += "/" + keyword
	found := object{}
	members, _ := value.(object)
	switch list, isList := value.([]any); {
	case slices.Contains(named, keyword):
		for name, member := range members {
			found[pointer+"/"+escaper.Replace(name)] = member
		}
	case !slices.Contains(sameValue, keyword) && !slices.Contains(innerValue, keyword):
	case isList:
		for i, member := range list {
			found[pointer+"/"+strconv.Itoa(i)] = member
		}
	default:
		found[pointer] = value
	}
	return found
}

// walk visits a schema and all within it. The schemas true and false are visited as empty ones.
func walk(value any, pointer string, visit func(pointer string, schema object) error) error {
	schema, isObject := value.(object)
	if _, isBool := value.(bool); !isObject && !isBool {
		return fmt.Errorf("at %s: a schema must be an object, such as {type: string}", cmp.Or(pointer, "/"))
	}
	if err := visit(pointer, schema); err != nil {
		return fmt.Errorf("at %s: %w", cmp.Or(pointer, "/"), err)
	}
	for _, keyword := range slices.Sorted(maps.Keys(schema)) {
		inner := subschemas(pointer, keyword, schema[keyword])
		for _, at := range slices.Sorted(maps.Keys(inner)) {
			if err := walk(inner[at], at, visit); err != nil {
				return err
			}
		}
	}
	return nil
}

func checkSchema(root any) error {
	// applies says which schemas each one applies to the very value that it is given.
	applies := map[string][]string{}
	err := walk(root, "", func(pointer string, schema object) error {
		applies[pointer] = nil
		for _, keyword := range slices.Sorted(maps.Keys(schema)) {
			if err := checkKeyword(pointer, keyword, schema[keyword]); err != nil {
				return err
			}
			if slices.Contains(sameValue, keyword) || keyword == "dependentSchemas" {
				applies[pointer] = slices.AppendSeq(applies[pointer], maps.Keys(subschemas(pointer, keyword, schema[keyword])))
			}
		}
		if ref, ok := schema["$ref"].(string); ok {
			applies[pointer] = append(applies[pointer], strings.TrimPrefix(ref, "#"))
		}
		return nil
	})
	if err != nil {
		return err
	}
	return checkReferences(applies)
}

func checkKeyword(pointer, keyword string, value any) error {
	text, _ := value.(string)
	switch {
	case !slices.Contains(known, keyword) && !strings.HasPrefix(keyword, "x-"):
		return fmt.Errorf("%q is no keyword of JSON Schema that is supported", keyword)
	case keyword == "$schema" && !slices.Contains(drafts, text):
		return fmt.Errorf("$schema must be %s or %s", drafts[0], drafts[1])
	case keyword == "$id" && pointer != "":
		return fmt.Errorf("%s may stand only at the top", keyword)
	case keyword == "$ref" && (text != "#" && !strings.HasPrefix(text, "#/") || strings.Contains(text, "%")):
		return fmt.Errorf("$ref must point into this schema, as #/$defs/NAME does, and %q does not", text)
	case keyword == "type":
		names, isList := value.([]any)
		if !isList {
			names = []any{value}
		}
		for _, name := range names {
			if text, _ := name.(string); !slices.Contains(types, text) {
				return fmt.Errorf("the type %q is none of %s", fmt.Sprint(name), strings.Join(types, ", "))
			}
		}
	}
	return nil
}

// maxApplied bounds how many schemas one value may be held to, which references can multiply.
const maxApplied = 10_000

// checkReferences refuses references that lead nowhere, or that a validator would follow without end.
func checkReferences(applies map[string][]string) error {
	const visiting = -1
	counts := map[string]int{}
	var count func(pointer string) error
	count = func(pointer string) error {
		targets, exists := applies[pointer]
		switch {
		case !exists:
			return fmt.Errorf("a $ref points to #%s, where there is no schema", pointer)
		case counts[pointer] == visiting:
			return fmt.Errorf("at %s: following $ref leads back here", cmp.Or(pointer, "/"))
		case counts[pointer] > 0:
			return nil
		}
		counts[pointer] = visiting
		total := 1
		for _, target := range targets {
			if err := count(target); err != nil {
				return err
			}
			if total += counts[target]; total > maxApplied {
				return fmt.Errorf("at %s: its references expand to more than %d schemas", cmp.Or(pointer, "/"), maxApplied)
			}
		}
		counts[pointer] = total
		return nil
	}
	for _, pointer := range slices.Sorted(maps.Keys(applies)) {
		if err := count(pointer); err != nil {
			return err
		}
	}
	return nil
}
