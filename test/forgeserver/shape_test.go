//go:build e2e

package forgeserver_test

import (
	"errors"
	"fmt"
	"slices"

	"github.com/tidwall/gjson"
)

// shape is what a forge publishes of one JSON value. Its parts are looked up on demand, since descriptions have cycles.
type shape struct {
	// kinds are JSON's types, by the names that OpenAPI has for them. Numbers are all "integer".
	kinds []string
	// values, if there are any, are all that a string may be.
	values []string
	// field returns the alternatives for a property, or under "" for an array's items.
	field func(name string) []shape
}

// fits checks that one of the shapes has all that value has. The stand-ins leave out what no client reads, so nothing is required.
func fits(value gjson.Result, shapes []shape, path string) error {
	kind := map[gjson.Type]string{gjson.Null: "null", gjson.String: "string", gjson.Number: "integer", gjson.True: "boolean", gjson.False: "boolean", gjson.JSON: "object"}[value.Type]
	if value.IsArray() {
		kind = "array"
	}
	faults := []error{fmt.Errorf("%s: nothing like %.60s is described", path, value.Raw)}
	for _, s := range shapes {
		if value.Type == gjson.Null {
			return nil
		}
		if !slices.Contains(s.kinds, kind) || len(s.values) > 0 && !slices.Contains(s.values, value.String()) {
			continue
		}
		var err error
		if value.Type == gjson.JSON {
			value.ForEach(func(key, part gjson.Result) bool {
				err = fits(part, s.field(key.Str), path+"."+key.Str)
				return err == nil
			})
		}
		if err == nil {
			return nil
		}
		faults = append(faults, err)
	}
	return errors.Join(faults...)
}
