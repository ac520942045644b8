package cli

import (
	"strings"
	"testing"

	"k8s.io/cli-runtime/pkg/genericiooptions"

	"agentrun.dev/agentrun/internal/plugin/cli/session"
)

func TestEveryVerbsHelpHasAnExampleOfIt(t *testing.T) {
	for _, verb := range newRoot(session.New(genericiooptions.NewTestIOStreamsDiscard())).Commands() {
		if help := verb.UsageString(); !strings.Contains(verb.Example, "kubectl agentrun "+verb.Name()) {
			t.Errorf("no example in:\n%s", help)
		}
	}
}
