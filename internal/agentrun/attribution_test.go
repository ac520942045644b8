package agentrun_test

import (
	"testing"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/test/expect"
)

func TestATreeSharesNoLabelThatWouldHaveItAdoptedOrPruned(t *testing.T) {
	for key, shared := range map[string]bool{
		"team": true, "example.com/cost-centre": true, "app.kubernetes.io/name": true, "notargoproj.io/x": true, "agentrun.dev/trigger": false,
		"app.kubernetes.io/instance": false, "app.kubernetes.io/managed-by": false, "argocd.argoproj.io/instance": false,
		"kustomize.toolkit.fluxcd.io/name": false, "helm.toolkit.fluxcd.io/name": false, "resourceset.fluxcd.controlplane.io/name": false,
		"helm.sh/chart": false, "applyset.kubernetes.io/part-of": false, "velero.io/restore-name": false, "agentrun.dev/run": false,
	} {
		expect.Equal(t, "whether "+key+" is shared", len(agentrun.SharedLabels(map[string]string{key: "x"})) == 1, shared)
	}
}
