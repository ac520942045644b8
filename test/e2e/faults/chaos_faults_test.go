//go:build e2e

package faults

import (
	"cmp"
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/test/harness"
)

type chaosFault struct {
	name     string
	perRound int
	// strike is tried again if it fails, as when its victim has just gone. It is nil
	// for the restore, during which nothing else happens.
	strike func(s onS3, victim int) error
}

var chaosFaults = []chaosFault{
	{"worker deleted", 3, onWorker(deletePod)},
	{"worker deleted by force", 3, onWorker(func(ns *harness.Namespace, pod *corev1.Pod) error {
		return ns.Client.Delete(context.Background(), pod, client.GracePeriodSeconds(0))
	})},
	{"worker evicted", 3, onWorker(evict)},
	{"worker killed", 4, onWorker(killPod)},
	{"run cancelled", 2, cancelAndUndo},
	{"all restored from a backup", 1, nil},
	{"manager deleted", 1, onManager(deletePod)},
	{"manager killed", 1, onManager(func(ns *harness.Namespace, pod *corev1.Pod) error {
		if err := killPod(ns, pod); err != nil {
			return err
		}
		// A new pod is spared the kubelet's back-off, which would soon be minutes.
		return deletePod(ns, pod)
	})},
	{"store killed", 1, func(s onS3, _ int) error {
		s.bucket.Kill()
		time.Sleep(time.Second)
		return s.bucket.Revive()
	}},
	{"API server killed", 1, func(onS3, int) error { return cluster("restart-api") }},
}

func schedule(random *rand.Rand, rounds int) []chaosFault {
	var all []chaosFault
	for range rounds {
		var round []chaosFault
		for _, fault := range chaosFaults {
			round = append(round, slices.Repeat([]chaosFault{fault}, fault.perRound)...)
		}
		random.Shuffle(len(round), func(i, j int) { round[i], round[j] = round[j], round[i] })
		all = append(all, round...)
	}
	return all
}

func cancelAndUndo(s onS3, victim int) error {
	ctx := context.Background()
	run := &v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Namespace: s.ns.Name, Name: solos[victim%len(solos)]}}
	cancel := func(scope string) error {
		return s.ns.Client.Patch(ctx, run, client.RawPatch(types.MergePatchType, []byte(`{"spec":{"cancel":`+scope+`}}`)))
	}
	if err := cancel(`"Self"`); err != nil {
		return err
	}
	if run.Status.Phase != v1.PhaseCancelled {
		return errors.New("the run is not cancelled yet")
	}
	return cancel("null")
}

type podFault func(*harness.Namespace, *corev1.Pod) error

func onWorker(strike podFault) func(onS3, int) error {
	return func(s onS3, victim int) error { return strikeRunning(s.ns, s.ns.Name, victim, strike) }
}

func onManager(strike podFault) func(onS3, int) error {
	return func(s onS3, victim int) error { return strikeRunning(s.ns, harness.ManagerNamespace, victim, strike) }
}

func strikeRunning(ns *harness.Namespace, namespace string, victim int, strike podFault) error {
	var pods corev1.PodList
	if err := ns.Client.List(context.Background(), &pods, client.InNamespace(namespace)); err != nil {
		return err
	}
	running := slices.DeleteFunc(pods.Items, func(pod corev1.Pod) bool {
		return pod.DeletionTimestamp != nil || containerID(&pod, pod.Spec.Containers[0].Name) == ""
	})
	if len(running) == 0 {
		return errors.New("no pod is running")
	}
	return strike(ns, &running[victim%len(running)])
}

func deletePod(ns *harness.Namespace, pod *corev1.Pod) error {
	return ns.Client.Delete(context.Background(), pod)
}

func killPod(_ *harness.Namespace, pod *corev1.Pod) error {
	// A run's pod loses its worker or its agent's container, by turns.
	name := pod.Spec.Containers[int(pod.Name[len(pod.Name)-1])%len(pod.Spec.Containers)].Name
	return cluster("signal", "KILL", cmp.Or(containerID(pod, name), containerID(pod, pod.Spec.Containers[0].Name)))
}

// cluster runs hack/cluster.sh.
func cluster(args ...string) error {
	_, err := harness.TryHack("cluster.sh", args...)
	return err
}
