package harness

import (
	"context"
	"fmt"
	"strconv"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
)

// Store reaches the manager's volume, through a pod beside the manager.
type Store struct {
	pod    string
	system *Namespace
}

// Store starts that pod for the length of the test.
func (c *Cluster) Store() *Store {
	c.t.Helper()
	system := &Namespace{Cluster: c, Name: ManagerNamespace}
	manager := (&Manager{cluster: c}).deployment().Spec.Template.Spec
	pod := &corev1.Pod{
		ObjectMeta: metav1.ObjectMeta{GenerateName: "store-reader-"},
		Spec: corev1.PodSpec{
			SecurityContext: manager.SecurityContext,
			Volumes:         manager.Volumes,
			Containers: []corev1.Container{{
				Name:            "reader",
				Image:           NoGitImage,
				Command:         []string{"sh", "-c", "trap exit TERM; sleep 3600 & wait"},
				SecurityContext: manager.Containers[0].SecurityContext,
				VolumeMounts:    []corev1.VolumeMount{{Name: "store", MountPath: "/store"}},
			}},
			ServiceAccountName:           manager.ServiceAccountName,
			AutomountServiceAccountToken: new(false),
		},
	}
	system.Create(pod)
	c.t.Cleanup(func() {
		c.check(client.IgnoreNotFound(c.Client.Delete(context.Background(), pod)), "deleting "+pod.Name)
	})
	c.Eventually("the store's reader runs", func() bool { return system.Get(pod.Name, pod) && pod.Status.Phase == corev1.PodRunning })
	return &Store{pod: pod.Name, system: system}
}

// KiB is the size of what is stored under a run's UID, or 0 if nothing is. A root's
// includes the checkpoints of its whole tree.
func (s *Store) KiB(run *v1.AgentRun) int {
	s.system.t.Helper()
	return s.kibibytes(run.Namespace + "/" + string(agentrun.ID(run)))
}

// NamespaceKiB is the size of what is stored for all runs of a namespace.
func (s *Store) NamespaceKiB(namespace string) int {
	s.system.t.Helper()
	return s.kibibytes(namespace)
}

// TranscriptFiles is how many files hold a run's transcript.
func (s *Store) TranscriptFiles(run *v1.AgentRun) int {
	s.system.t.Helper()
	return s.count(fmt.Sprintf(`cd /store/*/runs/%s/%s && find transcript joined -type f 2>/dev/null | wc -l`, run.Namespace, run.UID))
}

// TearInstalls cuts short each install that the runs of a namespace share, and returns how many blobs that were.
func (s *Store) TearInstalls(namespace string) int {
	s.system.t.Helper()
	// These bytes begin a zstd stream.
	return s.tearShared(namespace, `od -An -tx1 -N4 "$blob" | grep -q '28 b5 2f fd'`)
}

// TearClones does the same to the clones that they share.
func (s *Store) TearClones(namespace string) int {
	s.system.t.Helper()
	return s.tearShared(namespace, `grep -q ^PACK "$blob"`)
}

func (s *Store) tearShared(namespace, condition string) int {
	s.system.t.Helper()
	return s.count(fmt.Sprintf(`for blob in /store/*/runs/%s/prepared/*/*/blobs/*; do
		%s 2>/dev/null && truncate -s 20 "$blob" && echo
	done | wc -l`, namespace, condition))
}

func (s *Store) kibibytes(folder string) int {
	s.system.t.Helper()
	return s.count(fmt.Sprintf(`du -sk /store/*/runs/%s 2>/dev/null | awk '{ sum += $1 } END { print sum + 0 }'`, folder))
}

func (s *Store) count(script string) int {
	s.system.t.Helper()
	number, err := strconv.Atoi(strings.TrimSpace(s.system.Kubectl("exec", s.pod, "--", "sh", "-c", script)))
	s.system.check(err, "measuring the store")
	return number
}
