package controllers_test

import (
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/test/backup"
	"agentrun.dev/agentrun/test/memcluster"
)

// lose deletes every object, and returns what a backup holds of them.
func lose(t *testing.T, cluster *memcluster.Cluster) []client.Object {
	objects, err := backup.Take(t.Context(), cluster, memcluster.Namespace)
	must(t, err)
	for _, object := range objects {
		must(t, cluster.Delete(t.Context(), object))
	}
	for _, pod := range memcluster.All[*corev1.Pod](cluster) {
		must(t, cluster.Delete(t.Context(), pod))
	}
	return objects
}

func TestATreeThatIsRestoredAtAnyRestLosesAndDoublesNothing(t *testing.T) {
	t.Parallel()
	restores := 0
	for at, restored := 1, true; restored; at++ {
		restored = false
		if !t.Run(fmt.Sprint("round ", at), func(t *testing.T) {
			p, round := newPlay(t, 0), 0
			p.managers = []*memcluster.Manager{p.NewManager()}
			p.perform(func() {
				// A scripted worker cannot go on with a turn that another has begun.
				if round++; round != at {
					return
				}
				if restored = true; p.midTurn() {
					return
				}
				p.managers[0].Settle()
				objects := lose(t, p.Cluster)
				p.random.Shuffle(len(objects), func(i, j int) { objects[i], objects[j] = objects[j], objects[i] })
				p.managers[0] = p.NewManager()
				for _, object := range objects {
					must(t, p.Create(t.Context(), object))
					p.managers[0].Settle()
					if _, isRun := object.(*v1.AgentRun); isRun {
						stage{p.Cluster, t, nil}.sweep(p.managers[0])
					}
				}
				p.wasRestored = true
				restores++
			})
		}) {
			return
		}
	}
	if restores < 5 {
		t.Errorf("the play was restored at only %d points", restores)
	}
}

func TestTheSweepAndARestore(t *testing.T) {
	for name, c := range map[string]struct {
		// prepare gets the backup of a parent p and its child c, and the manager that will sweep.
		prepare func(s stage, p, c client.Object, m *memcluster.Manager)
		kept    int
	}{
		"removes what nothing names": {func(stage, client.Object, client.Object, *memcluster.Manager) {}, 0},
		"spares the tree of a root that is not restored yet": {func(s stage, p, _ client.Object, _ *memcluster.Manager) {
			must(s.t, s.Create(s.t.Context(), p))
		}, 2},
		"spares the tree of a child that was just restored": {func(s stage, _, c client.Object, m *memcluster.Manager) {
			must(s.t, s.Create(s.t.Context(), c))
			m.Settle()
		}, 2},
		"removes a child that has not come back in time": {func(s stage, p, _ client.Object, m *memcluster.Manager) {
			must(s.t, s.Create(s.t.Context(), p))
			m.Settle()
			s.Clock.Step(time.Hour)
			m.Settle()
		}, 1},
		"spares what was last in another cluster": {func(_ stage, _, _ client.Object, m *memcluster.Manager) { m.ClusterUID = "new" }, 2},
	} {
		t.Run(name, func(t *testing.T) {
			s := newStage(t)
			s.working("p", v1.AgentRunSpec{})
			s.working("c", v1.AgentRunSpec{Parent: "p"})
			objects, m := lose(t, s.Cluster), s.NewManager()
			c.prepare(s, objects[1], objects[0], m)
			s.sweep(m)
			owners, err := m.Store.Owners(t.Context(), memcluster.Namespace)
			if must(t, err); len(owners) != c.kept {
				t.Errorf("the sweep left %v", owners)
			}
		})
	}
}

func TestARunCannotBeRestoredFromTheDataOfAnother(t *testing.T) {
	s := newStage(t)
	s.working("p", v1.AgentRunSpec{})
	id := s.Run("p").UID
	must(t, s.Create(t.Context(), &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{
		Namespace: memcluster.Namespace, Name: "other", Annotations: map[string]string{v1.IDAnnotation: "other/" + string(id)},
	}}))
	s.manager.Settle()
	if other := s.Run("other"); other.Status.Reason != v1.ReasonDataNotFound || agentrun.ID(other) == id || other.Status.Execution != nil {
		t.Errorf("the other run is %+v", other.Status)
	}
}

func TestWhoMayRestore(t *testing.T) {
	t.Parallel()
	n := newNamespace(t)
	user := func(name string) []rbacv1.Subject { return []rbacv1.Subject{{Kind: "User", Name: n.name + name}} }
	bind := func(name, kind, role string) error {
		return n.Create(t.Context(), &rbacv1.RoleBinding{ObjectMeta: metav1.ObjectMeta{Name: name}, RoleRef: rbacv1.RoleRef{Kind: kind, Name: role}, Subjects: user(name)})
	}
	must(t, errors.Join(
		n.Create(t.Context(), &rbacv1.Role{ObjectMeta: metav1.ObjectMeta{Name: "writer"}, Rules: []rbacv1.PolicyRule{
			{APIGroups: []string{"agentrun.dev"}, Resources: []string{"agentruns", "agentmessages"}, Verbs: []string{"create", "patch"}},
		}}),
		bind("ci", "Role", "writer"), bind("editor", "ClusterRole", "agentrun-editor"), bind("local", "ClusterRole", "agentrun-restorer"),
		n.Create(t.Context(), &rbacv1.ClusterRoleBinding{
			ObjectMeta: metav1.ObjectMeta{Name: n.name}, RoleRef: rbacv1.RoleRef{Kind: "ClusterRole", Name: "agentrun-restorer"}, Subjects: user("velero"),
		}),
	))
	try := func(who, kind, spec, id string) error {
		object := n.object(kind, "a", spec)
		object.SetAnnotations(map[string]string{v1.IDAnnotation: id})
		return n.as(n.name+who).Create(t.Context(), object, client.DryRunAll)
	}
	const run, fromAgent, approval = "prompt: go", "run: p, text: x, from: q", "run: p, approval: {id: a, decision: Approve}"
	for _, c := range []struct{ who, kind, spec, id, refusal string }{
		{"velero", "AgentRun", "parent: p", "a/uid", ""},
		{"velero", "AgentRun", "handoff: {fromRun: p}", "a/uid", ""},
		{"velero", "AgentMessage", fromAgent, "a/uid/id", ""},
		{"velero", "AgentMessage", approval, "a/uid/id", ""},
		{"velero", "AgentMessage", fromAgent, "", "spec.from"},
		{"local", "AgentMessage", fromAgent, "a/uid/id", "spec.from"},
		{"editor", "AgentRun", run, "a/uid", ""},
		{"editor", "AgentMessage", fromAgent, "a/uid/id", "spec.from"},
		{"ci", "AgentRun", run, "a/uid", v1.IDAnnotation},
		{"ci", "AgentRun", run, "copied/uid", ""},
		{"ci", "AgentMessage", approval, "a/uid/id", "spec.approval"},
	} {
		// Policies and roles take a moment to reach the API server's caches.
		n.eventually(fmt.Sprintf("%+v", c), func() bool {
			err := try(c.who, c.kind, c.spec, c.id)
			return (err == nil) == (c.refusal == "") && strings.Contains(fmt.Sprint(err), c.refusal)
		})
	}

	n.apply("AgentRun", "a", run)
	patch := func(who namespace, field, value string) error {
		return who.Patch(t.Context(), n.object("AgentRun", "a", ""), client.RawPatch(types.MergePatchType,
			fmt.Appendf(nil, `{"metadata":{%q:{%q:%s}}}`, field, v1.IDAnnotation, value)))
	}
	ci := n.as(n.name + "ci")
	refusedFor(t, patch(ci, "annotations", `"a/uid"`), v1.IDAnnotation)
	must(t, errors.Join(patch(n.as(managerAccount), "annotations", `"a/uid"`), patch(ci, "labels", `"x"`), patch(ci, "annotations", "null")))
}

// midTurn reports whether any worker is in the middle of a turn.
func (p *play) midTurn() bool {
	return slices.ContainsFunc(p.scriptedWorkers, func(w *scriptedWorker) bool { return w.inTurn })
}
