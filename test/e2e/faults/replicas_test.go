//go:build e2e

package faults

import (
	"context"
	"crypto/tls"
	"slices"
	"strings"
	"testing"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	policyv1 "k8s.io/api/policy/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/s3server"
)

func TestOperatorWithSeveralManagersOnS3(t *testing.T) {
	s3 := installOnS3(t, harness.New)
	for name, value := range s3server.Env() {
		t.Setenv(name, value)
	}
	// Under End, any worker that is lost on the way fails the test.
	spec := harness.Listener("first")
	spec.OnWorkerLoss = v1.WorkerLossEnd
	s3.ns.Run("steady", spec)

	t.Run("any replica serves any worker", s3.anyReplicaServes)
	t.Run("a drain takes one replica at a time, and the other takes over from a leader", s3.drainLeader)
	t.Run("new replicas start while the store is down, with new certificates", s3.restartWithoutStore)
	t.Run("store faults", s3.storeFaults)
	t.Run("a waiting worker has outlived all that", func(t *testing.T) {
		run := s3.ns.For(t).StopListener("steady", "first", "drained", "restarted")
		if number := run.Status.Execution.Number; number != 1 {
			t.Errorf("the run is at execution %d", number)
		}
	})
}

func (s onS3) anyReplicaServes(t *testing.T) {
	ns := s.ns.For(t)
	run := ns.Await("steady", harness.Waiting())
	token := podToken(t, ns, ns.Pod(run), gatewayAudience)
	replicas := ns.ManagerPods()
	if len(replicas) != 2 {
		t.Fatalf("there are %d replicas", len(replicas))
	}
	for _, replica := range replicas {
		expect.NoError(t, getConfig(t.Context(), dialManager(t, ns, replica.Name).as(token, run)))
		if slices.ContainsFunc(replica.Spec.Volumes, func(v corev1.Volume) bool { return v.PersistentVolumeClaim != nil }) {
			t.Errorf("%s has a volume claim", replica.Name)
		}
	}
}

func (s onS3) drainLeader(t *testing.T) {
	ns := s.ns.For(t)
	ns.Eventually("the budget allows a disruption", func() bool {
		budget := &policyv1.PodDisruptionBudget{ObjectMeta: operatorObject(harness.ManagerName)}
		expect.NoError(t, ns.Client.Get(t.Context(), client.ObjectKeyFromObject(budget), budget))
		return budget.Status.DisruptionsAllowed == 1
	})
	lease := &coordinationv1.Lease{ObjectMeta: operatorObject(harness.ManagerName)}
	expect.NoError(t, ns.Client.Get(t.Context(), client.ObjectKeyFromObject(lease), lease))
	replicas := ns.ManagerPods()
	if !strings.HasPrefix(*lease.Spec.HolderIdentity, replicas[0].Name) {
		slices.Reverse(replicas)
	}

	expect.NoError(t, evict(ns, &replicas[0]))
	// Unlike evict, this does not wait for the budget to allow it.
	err := ns.Clientset.CoreV1().RESTClient().Post().Namespace(harness.ManagerNamespace).Resource("pods").Name(replicas[1].Name).
		SubResource("eviction").Body(&policyv1.Eviction{ObjectMeta: operatorObject(replicas[1].Name)}).MaxRetries(0).Do(t.Context()).Error()
	if !apierrors.IsTooManyRequests(err) {
		t.Errorf("the eviction of the last replica gave %v", err)
	}
	ns.Send("steady", "drained")
	ns.Await("steady", harness.Turn(2), harness.Waiting())
}

func (s onS3) restartWithoutStore(t *testing.T) {
	ns := s.ns.For(t)
	s.awaitOldPodsGone()
	before := servingCertificate(t, ns)
	s.bucket.Kill()
	expect.NoError(t, ns.Client.DeleteAllOf(t.Context(), &corev1.Pod{}, client.InNamespace(harness.ManagerNamespace),
		client.MatchingLabels{"app.kubernetes.io/component": "manager"}))
	s.awaitOldPodsGone()

	ns.Send("steady", "restarted")
	// Whether turn 3 opens first depends on whether the status still carries turn 2's input, which must be stored before the next.
	ns.Await("steady", harness.Reason(v1.ReasonStoreUnavailable))
	expect.NoError(t, s.bucket.Revive())
	ns.Await("steady", harness.Turn(3), harness.Waiting())
	harness.Hack(t, "cluster.sh", "exec", "kubectl", "-n", harness.ManagerNamespace, "rollout", "status", "deployment", harness.ManagerName)
	if servingCertificate(t, ns) == before {
		t.Error("the gateway has the certificate that it had")
	}
}

func servingCertificate(t *testing.T, ns *harness.Namespace) string {
	t.Helper()
	gateway := dialGateway(t, ns)
	connection, err := tls.Dial("tcp", gateway.address, gateway.transport.TLSClientConfig)
	expect.NoError(t, err)
	defer connection.Close()
	return string(connection.ConnectionState().PeerCertificates[0].Raw)
}

func TestAReplicaWithAStoreOfItsOwnRefusesToStart(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	// It has none of the manager's labels, so no worker can be sent to it.
	replica := &corev1.Pod{ObjectMeta: operatorObject(ns.Name), Spec: ns.ManagerPods()[0].Spec}
	replica.Spec.RestartPolicy = corev1.RestartPolicyNever
	replica.Spec.Containers[0].TerminationMessagePolicy = corev1.TerminationMessageFallbackToLogsOnError
	for i, volume := range replica.Spec.Volumes {
		if volume.PersistentVolumeClaim != nil {
			replica.Spec.Volumes[i].VolumeSource = corev1.VolumeSource{EmptyDir: &corev1.EmptyDirVolumeSource{}}
		}
	}
	expect.NoError(t, ns.Client.Create(t.Context(), replica))
	t.Cleanup(func() { expect.NoError(t, ns.Client.Delete(context.Background(), replica)) })

	ns.Eventually("the replica has stopped", func() bool {
		expect.NoError(t, ns.Client.Get(t.Context(), client.ObjectKeyFromObject(replica), replica))
		return replica.Status.Phase == corev1.PodFailed
	})
	expect.Text(t, "its last words", replica.Status.ContainerStatuses[0].State.Terminated.Message, "replicas must share one bucket or volume")
}
