package controllers_test

import (
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/envtest"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/operator"
	"agentrun.dev/agentrun/test/expect"
)

// This takes an API server of its own, since the policy would give every other test's objects a user.
func TestWithMutatingPoliciesPlainKubectlRecordsItsUser(t *testing.T) {
	const served = "admissionregistration.k8s.io/v1beta1"
	own := &envtest.Environment{
		CRDDirectoryPaths: []string{"../config/crd"}, UseExistingCluster: new(false),
		ControlPlaneStartTimeout: 2 * time.Minute, ControlPlaneStopTimeout: time.Minute, CRDInstallOptions: envtest.CRDInstallOptions{MaxTime: time.Minute},
	}
	own.ControlPlane.GetAPIServer().Configure().Set("feature-gates", "MutatingAdmissionPolicy=true").Set("runtime-config", served+"=true")
	config, err := own.Start()
	t.Cleanup(func() { _ = own.Stop() })
	must(t, err)
	config = rest.CopyConfig(config)
	config.Impersonate = rest.ImpersonationConfig{UserName: "zoë", Groups: []string{"system:masters"}}
	kinds, err := operator.Scheme()
	must(t, err)
	cluster, err := client.New(config, client.Options{Scheme: kinds})
	must(t, err)

	policy, err := os.ReadFile("../config/components/record-users/policy.yaml")
	must(t, err)
	path := filepath.Join(t.TempDir(), "policy.yaml")
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(policy), "admissionregistration.k8s.io/v1", served)), 0o600))
	must(t, errors.Join(createFile(cluster, path), createFile(cluster, "../config/policy/users.yaml")))

	n := namespace{client.NewNamespacedClient(cluster, metav1.NamespaceDefault), t, metav1.NamespaceDefault}
	userOf := func(kind, spec string, annotations map[string]string) string {
		object := n.object(kind, "x", spec)
		object.SetAnnotations(annotations)
		if err := n.Create(t.Context(), object, client.DryRunAll); err != nil {
			return err.Error()
		}
		return object.GetAnnotations()[v1.UserAnnotation]
	}
	n.eventually("a run and a message get their user", func() bool {
		return userOf("AgentRun", "", nil) == "zoë" && userOf("AgentMessage", "run: r, text: hi", map[string]string{"other": "x"}) == "zoë"
	})
	expect.Equal(t, "the user of a restored run", userOf("AgentRun", "", map[string]string{v1.IDAnnotation: "earlier"}), "")
}
