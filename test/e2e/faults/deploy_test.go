//go:build e2e

package faults

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/s3server"
)

// installation deploys the operator as a user does, with the images that it has.
type installation struct {
	*harness.Cluster
	t               *testing.T
	manager, worker string
}

// reinstall puts the default installation back when the test ends, and deletes leftovers
// of others. Call it before making a namespace, whose dump needs the test's managers.
func reinstall(t *testing.T, leftovers ...client.Object) installation {
	t.Helper()
	i := installation{Cluster: harness.Connect(t), t: t}
	i.manager, i.worker = i.Images()
	t.Cleanup(func() {
		harness.Hack(t, "deploy.sh", i.manager, i.worker)
		for _, object := range leftovers {
			expect.NoError(t, client.IgnoreNotFound(i.Client.Delete(context.Background(), object)))
		}
	})
	return i
}

// deploy deploys one of config/overlays, with further flags and JSON patches by kind.
func (i installation) deploy(overlay string, flags []string, patches ...string) {
	i.t.Helper()
	base := harness.InRepository("config/overlays/" + overlay)
	for _, flag := range flags {
		patches = append(patches, patch("{kind: Deployment}", "add", "/spec/template/spec/containers/0/args/-", flag))
	}
	dir := i.t.TempDir()
	expect.NoError(i.t, os.Symlink(base, filepath.Join(dir, "base")))
	kustomization := "resources: [base]\npatches:\n" + strings.Join(patches, "")
	expect.NoError(i.t, os.WriteFile(filepath.Join(dir, "kustomization.yaml"), []byte(kustomization), 0o600))
	harness.Hack(i.t, "deploy.sh", i.manager, i.worker, dir)
	i.awaitOldPodsGone()
}

func patch(target, op, path, value string) string {
	return fmt.Sprintf("- target: %s\n  patch: '[{\"op\": %q, \"path\": %q, \"value\": %q}]'\n", target, op, path, value)
}

func (i installation) awaitOldPodsGone() {
	i.t.Helper()
	i.Eventually("the old managers are gone", func() bool {
		return !slices.ContainsFunc(i.ManagerPods(), func(pod corev1.Pod) bool { return pod.DeletionTimestamp != nil })
	})
}

func operatorObject(name string) metav1.ObjectMeta {
	return metav1.ObjectMeta{Namespace: harness.ManagerNamespace, Name: name}
}

// onS3 is two managers on a new bucket. They serve only the test's namespace, since
// any other run on the cluster has its data on the volume.
type onS3 struct {
	installation
	bucket *s3server.Server
	ns     *harness.Namespace
}

func installOnS3(t *testing.T, newNamespace func(harness.T) *harness.Namespace) onS3 {
	t.Helper()
	bucket := s3server.Start(t, harness.Hack(t, "seaweedfs.sh"))

	secret := &corev1.Secret{ObjectMeta: operatorObject("agentrun-store"), StringData: s3server.Env()}
	i := reinstall(t, secret, &policyv1.PodDisruptionBudget{ObjectMeta: operatorObject(harness.ManagerName)})
	secret.StringData["STORE_URL"] = bucket.URL(i.Host)
	expect.NoError(t, client.IgnoreNotFound(i.Client.Delete(t.Context(), secret)))
	expect.NoError(t, i.Client.Create(t.Context(), secret))

	i.ForgetStore()
	t.Cleanup(i.ForgetStore)

	ns := newNamespace(t)
	i.deploy("s3", []string{"--namespaces=" + ns.Name})
	return onS3{i, bucket, ns}
}
