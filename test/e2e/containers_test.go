//go:build e2e

package e2e

import (
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/resource"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"agentrun.dev/agentrun/test/expect"
	"agentrun.dev/agentrun/test/harness"
	"agentrun.dev/agentrun/test/modelserver"
)

func TestTheModelIsToldThatItsContainerRanOutOfMemory(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	// Shared memory belongs to no process, so the kernel ends the container even where it would else kill only one.
	spec, model := modelSpec(ns, harness.Shell("echo kept >file"), harness.Shell("head -c 64000000 /dev/zero >/dev/shm/big"),
		harness.Shell("cat file"), modelserver.Say("Done."))
	spec.Resources = &corev1.ResourceRequirements{Limits: corev1.ResourceList{corev1.ResourceMemory: resource.MustParse("56Mi")}}
	ns.Run("a", spec)
	expect.Equal(t, "the last execution", ns.Succeeds("a").Status.Execution.Number, 2)
	expect.Text(t, "what the model read", model.Request(3).Last().Text(), "the agent's container exited with 137")
	expect.Text(t, "the file", model.Request(4).Last().Text(), "kept")
}

func TestAnAgentThatEmptiesOrFillsTmpKeepsItsPodAndItsFiles(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	spec := scriptSpec(`[ -z "$AGENTRUN_PARENT" ] || exec xargs <turns
		echo "$AGENTRUN_TURN" >>turns
		case $AGENTRUN_TURN in
		1) agentrun wait --idle-timeout-seconds 1 ;;
		2) rm -rf /tmp/* /tmp/.[!.]*; agentrun wait --idle-timeout-seconds 1 ;;
		3) if head -c 2000000 /dev/zero >/tmp/big; then exit 1; fi
			agentrun spawn child go; rm /tmp/big; agentrun wait ;;
		*) agentrun finish "$(cat)" ;;
		esac`)
	spec.PodTemplate = &runtime.RawExtension{Raw: []byte(`{"spec":{"volumes":[{"name":"tmp","emptyDir":{"medium":"Memory","sizeLimit":"1Mi"}}]}}`)}
	ns.Run("a", spec)
	run := ns.Succeeds("a")
	expect.Equal(t, "the last execution", run.Status.Execution.Number, 1)
	expect.Text(t, "the files that the child got", run.Status.Result, "1 2 3")
}

func TestTheDefaultPodFitsALimitRangesMinimum(t *testing.T) {
	t.Parallel()
	ns := harness.New(t)
	ns.Create(&corev1.LimitRange{ObjectMeta: metav1.ObjectMeta{Name: "floor"}, Spec: corev1.LimitRangeSpec{Limits: []corev1.LimitRangeItem{{
		Type: corev1.LimitTypeContainer,
		Min:  corev1.ResourceList{corev1.ResourceCPU: resource.MustParse("10m"), corev1.ResourceMemory: resource.MustParse("48Mi")},
	}}}})
	ns.Run("a", scriptSpec("true"))
	for _, container := range ns.Pod(ns.Succeeds("a")).Spec.Containers {
		expect.Equal(t, container.Name+"'s CPU", container.Resources.Requests.Cpu().String(), "10m")
	}
}
