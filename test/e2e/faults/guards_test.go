//go:build e2e

package faults

import (
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	authenticationv1 "k8s.io/api/authentication/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/workerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
)

func TestTheGatewayServesOnlyARunsCurrentExecution(t *testing.T) {
	t.Parallel()
	ns, elsewhere := harness.New(t), harness.New(t)
	ns.Run("a", harness.Listener("first"))
	ns.Run("b", harness.Listener("first"))
	elsewhere.Run("a", harness.Listener("first"))
	gateway := dialGateway(t, ns)

	// The old pod stays, so that the API server still takes its token.
	run := ns.Await("a", harness.Waiting())
	old := ns.Pod(run)
	oldToken := podToken(t, ns, old, gatewayAudience)
	expect.NoError(t, getConfig(t.Context(), gateway.as(oldToken, run)))
	ns.Patch(old, func() { old.Finalizers = []string{"agentrun.test/linger"} })
	t.Cleanup(func() { ns.Patch(old, func() { old.Finalizers = nil }) })
	ns.Delete(old)
	run = ns.Await("a", running(2))
	current := ns.Pod(run)
	token := podToken(t, ns, current, gatewayAudience)
	expect.NoError(t, getConfig(t.Context(), gateway.as(token, run)))

	for _, test := range []struct {
		name, token string
		want        connect.Code
	}{
		{"an old execution's token", oldToken, connect.CodePermissionDenied},
		{"another run's token", podToken(t, ns, ns.Pod(ns.Await("b", harness.Waiting())), gatewayAudience), connect.CodePermissionDenied},
		{
			"the token of a run of the same name in another namespace",
			podToken(t, elsewhere, elsewhere.Pod(elsewhere.Await("a", harness.Waiting())), gatewayAudience), connect.CodePermissionDenied,
		},
		{"the pod's token for the API server", podToken(t, ns, current), connect.CodeUnauthenticated},
		{
			"a token that is bound to no pod",
			accountToken(t, ns, "default", authenticationv1.TokenRequestSpec{Audiences: []string{gatewayAudience}}), connect.CodeUnauthenticated,
		},
		{"no token", "", connect.CodeUnauthenticated},
	} {
		t.Run("it refuses "+test.name, func(t *testing.T) { wantRefused(t, gateway.as(test.token, run), test.want) })
	}
	t.Run("it refuses a call over the size limit", func(t *testing.T) {
		request := &pb.AppendRequest{Number: 1000, Segment: make([]byte, workerenv.MaxRPCBytes+1)}
		if err := unary(t.Context(), gateway.as(token, run).Append, request); connect.CodeOf(err) != connect.CodeResourceExhausted {
			t.Errorf("got %v", err)
		}
	})
	t.Run("the API server refuses a worker's token", func(t *testing.T) {
		if err := withToken(t, ns, token).List(t.Context(), &v1.AgentRunList{}); !apierrors.IsUnauthorized(err) {
			t.Errorf("got %v", err)
		}
	})
	ns.StopListener("a", "first")
}

func withToken(t *testing.T, ns *harness.Namespace, token string) client.Client {
	t.Helper()
	config := rest.AnonymousClientConfig(ns.Config)
	config.BearerToken = token
	user, err := client.New(config, client.Options{Scheme: ns.Client.Scheme(), Mapper: ns.Client.RESTMapper()})
	expect.NoError(t, err)
	return user
}

func TestWhatActsOnAnotherRunTakesARightOnThatRun(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	rule := func(verb string, resources ...string) rbacv1.PolicyRule {
		return rbacv1.PolicyRule{APIGroups: []string{v1.GroupVersion.Group}, Verbs: []string{verb}, Resources: resources}
	}
	onMine := func(verb string) rbacv1.PolicyRule {
		only := rule(verb, "agentruns")
		only.ResourceNames = []string{"mine"}
		return only
	}
	name := metav1.ObjectMeta{Name: "user"}
	ns.Create(&corev1.ServiceAccount{ObjectMeta: name})
	ns.Create(&rbacv1.Role{ObjectMeta: name, Rules: []rbacv1.PolicyRule{
		rule("create", "agentruns", "agentmessages"), onMine("update"), onMine("approve"),
	}})
	ns.Create(&rbacv1.RoleBinding{
		ObjectMeta: name,
		RoleRef:    rbacv1.RoleRef{Kind: "Role", Name: "user"},
		Subjects:   []rbacv1.Subject{{Kind: rbacv1.ServiceAccountKind, Name: "user"}},
	})
	user := withToken(t, ns, accountToken(t, ns, "user", authenticationv1.TokenRequestSpec{}))

	meta := metav1.ObjectMeta{Namespace: ns.Name, Name: "new"}
	childOf := func(parent string) client.Object {
		return &v1.AgentRun{ObjectMeta: meta, Spec: v1.AgentRunSpec{Parent: parent}}
	}
	message := func(spec v1.AgentMessageSpec) client.Object { return &v1.AgentMessage{ObjectMeta: meta, Spec: spec} }
	approval := &v1.Approval{ID: "call-1", Decision: v1.Approve}
	ns.Eventually("the user has the role", func() bool { return user.Create(t.Context(), childOf(""), client.DryRunAll) == nil })

	for _, test := range []struct {
		name    string
		as      client.Client
		object  client.Object
		refusal string
	}{
		{"a child of a run that the user may update", user, childOf("mine"), ""},
		{"a child of another run", user, childOf("theirs"), "the right to update the AgentRun theirs"},
		{"a plain message", user, message(v1.AgentMessageSpec{Run: "theirs", Text: "hello"}), ""},
		{"an approval with the verb approve", user, message(v1.AgentMessageSpec{Run: "mine", Approval: approval}), ""},
		{"an approval without it", user, message(v1.AgentMessageSpec{Run: "theirs", Approval: approval}), "the verb approve on the AgentRun theirs"},
		{"an agent as the sender", user, message(v1.AgentMessageSpec{Run: "mine", From: "mine-a", Text: "hello"}), "only the operator"},
		{"an agent as the sender, by an administrator", ns.Client, message(v1.AgentMessageSpec{Run: "mine", From: "mine-a", Text: "hello"}), "only the operator"},
	} {
		t.Run(test.name, func(t *testing.T) {
			switch err := test.as.Create(t.Context(), test.object, client.DryRunAll); {
			case test.refusal == "":
				expect.NoError(t, err)
			case !apierrors.IsForbidden(err) || !strings.Contains(err.Error(), test.refusal):
				t.Errorf("got %v, want a refusal that names %q", err, test.refusal)
			}
		})
	}
	t.Run("a parent cannot be added later", func(t *testing.T) {
		run := ns.Run("mine", v1.AgentRunSpec{TemplateName: "absent"})
		err := ns.Client.Patch(t.Context(), run, client.RawPatch("application/merge-patch+json", []byte(`{"spec":{"parent":"theirs"}}`)))
		if !apierrors.IsInvalid(err) {
			t.Errorf("got %v", err)
		}
	})
}

func TestPodTemplateCannotDisplaceWhatTheOperatorReasserts(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := harness.Listener("first")
	spec.PodTemplate = podTemplate(`{
		"metadata": {
			"name": "chosen", "namespace": "kube-system", "labels": {"agentrun.dev/run": "other", "team": "kept"},
			"ownerReferences": [{"apiVersion": "v1", "kind": "ConfigMap", "name": "other", "uid": "1"}]
		},
		"spec": {
			"restartPolicy": "Always",
			"volumes": [{"name": "agentrun-token", "emptyDir": {}}],
			"containers": [{
				"name": "agent", "command": ["sleep"], "args": ["3600"],
				"env": [{"name": "AGENTRUN_NAME", "value": "other"}, {"name": "AGENTRUN_GATEWAY_CA", "value": "none"}],
				"volumeMounts": [{"name": "tmp", "mountPath": "/var/run/agentrun/gateway"}]
			}]
		}
	}`)
	ns.Run("a", spec)

	// To get this far, the worker has had its command, its variables and its token.
	run := ns.Await("a", harness.Waiting())
	pod := ns.Pod(run)
	if pod.Labels[v1.RunLabel] != "a" || pod.Labels["team"] != "kept" || pod.Spec.RestartPolicy != corev1.RestartPolicyNever {
		t.Errorf("the pod has the labels %v and the restart policy %s", pod.Labels, pod.Spec.RestartPolicy)
	}
	if len(pod.OwnerReferences) != 1 || !metav1.IsControlledBy(pod, run) {
		t.Errorf("the pod's owners are %v", pod.OwnerReferences)
	}
	if args := pod.Spec.Containers[0].Args; !slices.Contains(args, "--task-id="+string(run.UID)) {
		t.Errorf("the pod's arguments are %q", args)
	}
}
