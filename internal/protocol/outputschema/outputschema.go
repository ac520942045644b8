// Package outputschema checks a run's output schema, and outputs against it.
package outputschema

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/google/jsonschema-go/jsonschema"
)

const (
	// MaxBytes bounds a schema, and an output without its white space.
	MaxBytes = 32 << 10
	// maxDepth bounds how deeply either may nest.
	maxDepth = 32
)

// Schema is a JSON Schema that can be applied. A nil one asks for no output.
type Schema struct {
	text     string
	resolved *jsonschema.Resolved
}

// Compile checks a schema. For an empty text it returns nil.
func Compile(text string) (*Schema, error) {
	if text == "" {
		return nil, nil
	}
	root, err := parse(text)
	if err != nil {
		return nil, err
	}
	if err := checkSchema(root); err != nil {
		return nil, err
	}
	var schema jsonschema.Schema
	if err := json.Unmarshal([]byte(text), &schema); err != nil {
		return nil, fmt.Errorf("it is no JSON Schema: %w", err)
	}
	resolved, err := schema.Resolve(nil)
	if err != nil {
		return nil, fmt.Errorf("it is no JSON Schema: %w", err)
	}
	return &Schema{text: text, resolved: resolved}, nil
}

// Check returns an output without its white space, if it matches. Its errors are written for the agent.
func (s *Schema) Check(output []byte) (string, error) {
	output = bytes.TrimSpace(output)
	if len(output) == 0 || string(output) == "null" {
		return "", fmt.Errorf("this run needs an output that matches the schema %s", s.text)
	}
	checked, err := s.check(output)
	// Some models write a nested value as a string of JSON.
	var inner string
	if err != nil && json.Unmarshal(output, &inner) == nil && json.Valid([]byte(inner)) {
		checked, err = s.check([]byte(inner))
	}
	if err != nil {
		return "", fmt.Errorf("the output was not accepted, so correct it and try again: %w", err)
	}
	return checked, nil
}

func (s *Schema) check(output []byte) (string, error) {
	compact, err := Compact(output)
	if err != nil {
		return "", err
	}
	value, err := parse(string(compact))
	if err != nil {
		return "", err
	}
	if err := s.resolved.Validate(value); err != nil {
		return "", errors.New(strings.TrimPrefix(err.Error(), "validating root: "))
	}
	return string(compact), nil
}

// Compact returns JSON without its white space or a byte order mark, if it is then small enough for an output.
func Compact(output []byte) ([]byte, error) {
	var compact bytes.Buffer
	if err := json.Compact(&compact, bytes.TrimPrefix(output, []byte("\uFEFF"))); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	return compact.Bytes(), checkSize(compact.Len())
}

func checkSize(size int) error {
	if size > MaxBytes {
		return fmt.Errorf("it has %d bytes, and the limit is %d", size, MaxBytes)
	}
	return nil
}

// Nested returns the schema for use at a JSON pointer within another, where its references still hold.
func (s *Schema) Nested(pointer string) (json.RawMessage, error) {
	root, err := parse(s.text)
	if err != nil {
		return nil, err
	}
	err = walk(root, "", func(_ string, schema object) error {
		if ref, ok := schema["$ref"].(string); ok {
			schema["$ref"] = "#" + pointer + strings.TrimPrefix(ref, "#")
		}
		delete(schema, "$schema")
		delete(schema, "$id")
		return nil
	})
	if err != nil {
		return nil, err
	}
	return json.Marshal(root)
}

// Storable says why a text cannot stand in a run's status as its output, if it cannot.
func Storable(output string) error {
	_, err := parse(output)
	return err
}

// parse decodes JSON that the API server can store and kubectl can print.
func parse(text string) (value any, err error) {
	if err := checkSize(len(text)); err != nil {
		return nil, err
	}
	if !utf8.ValidString(text) {
		return nil, errors.New("it is not UTF-8")
	}
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf("it is not JSON: %w", err)
	}
	if value == nil {
		return nil, errors.New("it is null")
	}
	return value, checkValue(value, 0)
}

func checkValue(value any, depth int) error {
	if depth > maxDepth {
		return fmt.Errorf("it nests more than %d deep", maxDepth)
	}
	var inner []any
	switch value := value.(type) {
	case string:
		// JSON leaves these as they are, and kubectl's -o yaml then fails for the whole list of runs.
		if i := strings.IndexFunc(value, func(r rune) bool { return 0x7f <= r && r <= 0x9f || r == 0xfffe || r == 0xffff }); i >= 0 {
			r, _ := utf8.DecodeRuneInString(value[i:])
			return fmt.Errorf("it holds the control character %U", r)
		}
	case []any:
		inner = value
	case object:
		for key, member := range value {
			inner = append(inner, key, member)
		}
	}
	for _, member := range inner {
		if err := checkValue(member, depth+1); err != nil {
			return err
		}
	}
	return nil
}
