package harness

import (
	"context"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

// Where the operator is deployed.
const (
	ManagerNamespace = "agentrun-system"
	ManagerName      = "agentrun-manager"
)

// Manager changes the operator's Deployment. That disturbs every other test, so a
// test that uses it must not be parallel, and its name must start with TestOperator.
type Manager struct {
	cluster  *Cluster
	original appsv1.DeploymentSpec
}

// Manager returns the operator's Deployment, which is put back when the test ends.
func (c *Cluster) Manager() *Manager {
	c.t.Helper()
	m := &Manager{cluster: c}
	m.original = m.deployment().Spec
	c.t.Cleanup(func() { m.Change(func(spec *appsv1.DeploymentSpec) { *spec = m.original }) })
	return m
}

// Change edits the Deployment, and waits until only pods of the new spec are left, all ready.
func (m *Manager) Change(change func(*appsv1.DeploymentSpec)) {
	m.cluster.t.Helper()
	deployment := m.deployment()
	m.cluster.Patch(deployment, func() { change(&deployment.Spec) })
	m.cluster.Eventually("the manager has rolled out", func() bool {
		now := m.deployment()
		want, status := *now.Spec.Replicas, now.Status
		return status.ObservedGeneration == now.Generation && status.UpdatedReplicas == want &&
			status.ReadyReplicas == want && len(m.cluster.ManagerPods()) == int(want)
	})
}

// SetFlags runs the manager with these flags after its original ones.
func (m *Manager) SetFlags(flags ...string) {
	m.cluster.t.Helper()
	m.Change(func(spec *appsv1.DeploymentSpec) {
		spec.Template.Spec.Containers[0].Args = slices.Concat(m.original.Template.Spec.Containers[0].Args, flags)
	})
}

// Scale sets the number of replicas. With 0 it returns once the manager is gone.
func (m *Manager) Scale(replicas int32) {
	m.cluster.t.Helper()
	m.Change(func(spec *appsv1.DeploymentSpec) { spec.Replicas = &replicas })
}

// Restart replaces the manager's pods, as `kubectl rollout restart` does.
func (m *Manager) Restart() {
	m.cluster.t.Helper()
	// Restoring the spec would otherwise take this annotation off, at the cost of another restart.
	metav1.SetMetaDataAnnotation(&m.original.Template.ObjectMeta, "kubectl.kubernetes.io/restartedAt", time.Now().Format(time.RFC3339Nano))
	m.Change(func(spec *appsv1.DeploymentSpec) { spec.Template.Annotations = m.original.Template.Annotations })
}

// ForgetStore stops the managers, and lets the next ones start on another store, as a user would.
func (c *Cluster) ForgetStore() {
	c.t.Helper()
	(&Manager{cluster: c}).Scale(0)
	identity := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Namespace: ManagerNamespace, Name: "agentrun-store-identity"}}
	c.check(client.IgnoreNotFound(c.Client.Delete(context.Background(), identity)), "deleting the store's identity")
}

func (m *Manager) deployment() *appsv1.Deployment {
	m.cluster.t.Helper()
	deployment := &appsv1.Deployment{}
	key := client.ObjectKey{Namespace: ManagerNamespace, Name: ManagerName}
	m.cluster.check(m.cluster.Client.Get(context.Background(), key, deployment), "reading the manager's Deployment")
	return deployment
}

// Images returns the images that the operator is deployed with.
func (c *Cluster) Images() (manager, worker string) {
	c.t.Helper()
	container := (&Manager{cluster: c}).deployment().Spec.Template.Spec.Containers[0]
	return container.Image, container.Env[slices.IndexFunc(container.Env, func(v corev1.EnvVar) bool { return v.Name == "WORKER_IMAGE" })].Value
}

// ManagerPods returns the manager's pods.
func (c *Cluster) ManagerPods() []corev1.Pod {
	c.t.Helper()
	pods, err := c.managerPods()
	c.check(err, "listing the manager's pods")
	return pods
}

func (c *Cluster) managerPods() ([]corev1.Pod, error) {
	var pods corev1.PodList
	err := c.Client.List(context.Background(), &pods, client.InNamespace(ManagerNamespace),
		client.MatchingLabels{"app.kubernetes.io/component": "manager"})
	return pods.Items, err
}

// ManagerLogs returns the logs of those of the manager's pods that answer.
func (c *Cluster) ManagerLogs() string {
	var all strings.Builder
	pods, _ := c.managerPods()
	for _, pod := range pods {
		logs, _ := c.logs(&pod, corev1.PodLogOptions{})
		all.WriteString(logs)
	}
	return all.String()
}
