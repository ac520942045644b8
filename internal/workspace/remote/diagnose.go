//go:build unix

package remote

import (
	"fmt"
	"slices"
	"strings"
)

// Cause is why a clone failed, in words that say what to do about it.
type Cause string

// The causes that git's output gives away.
const (
	CauseHostKey     Cause = "the host's key is not the known one: check known_hosts in the Secret"
	CauseCertificate Cause = "the host's certificate is not trusted: put its CA into the Secret as ca.crt"
	CauseCredential  Cause = "the credential is missing or was refused: check secretName and the Secret"
	CauseNotServed   Cause = "a submodule is not one of the default branch's: add its URL to fetch, or set submodules to false"
	CauseRef         Cause = "the ref was not found: check that it is a branch, tag or full commit id"
	CauseUnreachable Cause = "the host cannot be reached: check the url and the pod's network"
	CauseURL         Cause = "the repository was not found: check the url, and that the credential may read it"
	CauseUnknown     Cause = "git failed"
)

// CloneError says why a repository could not be cloned.
type CloneError struct {
	URL   string
	Cause Cause
	// Output is the end of what git printed.
	Output string
}

func (e *CloneError) Error() string {
	return fmt.Sprintf("cannot clone %s: %s\n%s", e.URL, e.Cause, e.Output)
}

// symptoms is in the order of precedence, and in lower case.
var symptoms = []struct {
	cause   Cause
	phrases []string
}{
	{CauseHostKey, []string{"host key verification failed"}},
	{CauseCertificate, []string{"certificate verif", "ssl certificate", "x509:", "ssl: certificate", "ca cert"}},
	{CauseNotServed, []string{"credential does not serve"}},
	{CauseCredential, []string{"authentication failed", "could not read username", "permission denied (", "error: 401", "error: 403"}},
	{CauseRef, []string{"couldn't find remote ref", "not our ref", "unadvertised object", "invalid refspec"}},
	{CauseUnreachable, []string{
		"could not resolve", "failed to connect", "connect to host", "timed out", "connection refused", "connection reset",
		"early eof", "error: 429", "error: 50",
	}},
	{CauseURL, []string{"not found", "does not appear to be a git repository", "does not exist", "is this a git repository"}},
}

func diagnose(output string) Cause {
	output = strings.ToLower(output)
	for _, symptom := range symptoms {
		if slices.ContainsFunc(symptom.phrases, func(phrase string) bool { return strings.Contains(output, phrase) }) {
			return symptom.cause
		}
	}
	return CauseUnknown
}
