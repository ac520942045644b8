// Package secret keeps a run's secrets from the processes that its agent starts,
// and out of everything that the worker stores or shows.
package secret

import (
	"errors"
	"maps"
	"net/http"
	"os"
	"slices"
	"strings"

	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// Variables are the secret variables' values, by their full names.
type Variables map[string]string

// Values returns the values in no particular order.
func (v Variables) Values() []string { return slices.Collect(maps.Values(v)) }

// Resolve returns the value of a header or a variable, wherever it is kept.
func (v Variables) Resolve(value *pb.NamedValue) string {
	if variable := value.GetSecretVariable(); variable != "" {
		return v[variable]
	}
	return value.GetValue()
}

// Header returns headers with their values, trimmed.
func (v Variables) Header(values []*pb.NamedValue) http.Header {
	header := http.Header{}
	for _, value := range values {
		header.Add(value.GetName(), Trim(v.Resolve(value)))
	}
	return header
}

// Take moves the secret variables out of this process's environment, and closes
// its memory to other processes. An error says which protection is missing; the
// variables are good all the same.
func Take() (Variables, error) {
	variables := Variables{}
	var errs []error
	for _, variable := range os.Environ() {
		if name, value, _ := strings.Cut(variable, "="); strings.HasPrefix(name, workerenv.SecretPrefix) {
			variables[name] = value
			errs = append(errs, os.Unsetenv(name))
		}
	}
	if len(variables) > 0 {
		errs = append(errs, wipeInitialEnvironment())
	}
	// Last, because it also closes /proc/self/mem to this process.
	return variables, errors.Join(append(errs, forbidInspection())...)
}
