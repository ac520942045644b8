// Command freeze-spec adds a rule to AgentRun's CRD that keeps its spec from being edited.
//
// The API server evaluates the spec's rules at each write of the status too, and each field that a
// rule reads costs it a copy of the spec's schema. A rule per field, as markers would give, took a
// seventh of its CPU under load. While the spec is unchanged, this one reads only the fields that are set.
package main

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	apiextensionsv1 "k8s.io/apiextensions-apiserver/pkg/apis/apiextensions/v1"
	"sigs.k8s.io/yaml"
)

const path = "config/crd/agentrun.dev_agentruns.yaml"

var editable = []string{"cancel", "limits", "ttlSecondsAfterDone"}

// manifest is a CRD as controller-gen writes it, without a status.
type manifest struct {
	apiextensionsv1.CustomResourceDefinition
	Status struct{} `json:"status,omitzero"`
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "freeze-spec:", err)
		os.Exit(1)
	}
}

func run() error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	var crd manifest
	if err := yaml.UnmarshalStrict(text, &crd); err != nil {
		return err
	}
	for _, version := range crd.Spec.Versions {
		properties := version.Schema.OpenAPIV3Schema.Properties
		spec := properties["spec"]
		spec.XValidations = append(spec.XValidations, freeze(slices.Sorted(maps.Keys(spec.Properties))))
		properties["spec"] = spec
	}
	if text, err = yaml.Marshal(crd); err != nil {
		return err
	}
	return os.WriteFile(path, append([]byte("---\n"), text...), 0o600)
}

// freeze returns a rule whose message names each field that was set, changed or removed.
func freeze(fields []string) apiextensionsv1.ValidationRule {
	var kept, named []string
	for _, field := range fields {
		if slices.Contains(editable, field) {
			continue
		}
		same := fmt.Sprintf("(has(self.%[1]s) ? has(oldSelf.%[1]s) && self.%[1]s == oldSelf.%[1]s : !has(oldSelf.%[1]s))", field)
		kept = append(kept, same)
		named = append(named, fmt.Sprintf("(%s ? '' : 'spec.%s: cannot be changed. ')", same, field))
	}
	return apiextensionsv1.ValidationRule{
		Rule:              "self == oldSelf || " + strings.Join(kept, " && "),
		MessageExpression: strings.Join(named, " + ") + " + 'Create a new run'",
	}
}
