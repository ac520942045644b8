package manifests

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"k8s.io/cli-runtime/pkg/genericiooptions"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	"agentrun.dev/agentrun/internal/plugin/cli"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestAClusterWithNoDefaultStorageClassIsToldSo(t *testing.T) {
	environment := &envtest.Environment{UseExistingCluster: new(false), ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute}
	if _, err := environment.Start(); err != nil {
		t.Fatalf("starting an API server (make test provides KUBEBUILDER_ASSETS): %v", err)
	}
	t.Cleanup(func() { expect.NoError(t, environment.Stop()) })
	expect.NoError(t, os.WriteFile(os.Getenv("KUBECONFIG"), environment.KubeConfig, 0o600))
	const told = "no default StorageClass"

	helm := func(args ...string) error {
		_, err := try(dist.helm, append([]string{"install", "agentrun", dist.chart, "--dry-run=server"}, args...)...)
		return err
	}
	expect.Text(t, "Helm's error", fmt.Sprint(helm()), told, "store.storageClass")
	expect.NoError(t, helm("--set", "store.storageClass=fast"))
	expect.NoError(t, helm("--set", "store.bucketSecret=bucket"))

	_, err := harness.TryHack("deploy.sh", managerImage)
	expect.Text(t, "the error of make deploy", fmt.Sprint(err), told)

	var findings strings.Builder
	status := cli.Main(t.Context(), []string{"doctor"}, genericiooptions.IOStreams{Out: &findings, ErrOut: &findings})
	expect.Equal(t, "doctor's exit status", status, 1)
	expect.Text(t, "doctor's findings", findings.String(), told)
}
