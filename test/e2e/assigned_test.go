//go:build e2e

package e2e

import (
	"testing"

	"k8s.io/apimachinery/pkg/runtime"

	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestAnAssignedUIDKeepsItsNameWhenTmpIsEmptied(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := scriptSpec(`rm -rf /tmp/* /tmp/.[!.]*; id -u; ssh -G -T host | grep '^user '`)
	spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"spec":{"securityContext":{"runAsUser":1000680000,"runAsGroup":0}}}`)}
	ns.Run("a", spec)
	expect.Equal(t, "the user", ns.Succeeds("a").Status.Result, "1000680000\nuser agentrun")
}
