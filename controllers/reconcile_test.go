package controllers_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/sets"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// cases are named as the rule that each checks, and each gets a manager of its own.
type cases map[string]func(m *managed)

func (all cases) check(t *testing.T) {
	t.Parallel()
	for name, check := range all {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			check(newManaged(t))
		})
	}
}

func (n namespace) require(holds bool, got any) {
	n.t.Helper()
	if !holds {
		n.t.Fatalf("got %+v", got)
	}
}

func (m *managed) setPodStatus(pod *corev1.Pod, state corev1.ContainerState) {
	pod = get[corev1.Pod](m.namespace, pod.Name)
	pod.Status.ContainerStatuses = []corev1.ContainerStatus{{Name: "agent", State: state}}
	must(m.t, m.Status().Update(m.t.Context(), pod))
}

func TestTheRunReconciler(t *testing.T) {
	cases{
		"takes at most six writes for a one-turn run, and emits an Event for each phase": func(m *managed) {
			pod := m.working("p", "")
			m.finish(pod, "42")
			m.report(pod, agentrun.WorkerReport{ReportRequest: &pb.ReportRequest{
				Event: &pb.ReportRequest_Leaving_{Leaving: &pb.ReportRequest_Leaving{Cause: pb.ReportRequest_Leaving_CAUSE_IDLE}},
			}})
			m.setPodStatus(pod, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{}})
			m.eventually("each phase has its Event", func() bool {
				var events corev1.EventList
				must(m.t, m.List(m.t.Context(), &events))
				reasons := sets.New[string]()
				for _, event := range events.Items {
					reasons.Insert(event.Reason)
				}
				return reasons.HasAll("Pending", "InProgress", "Success")
			})
			// Long enough for a write that should not come.
			time.Sleep(300 * time.Millisecond)
			m.stop()
			m.require(len(m.writes) <= 6 && m.await("p", "Success").Status.Result == "42", m.writes)
		},
		"builds pods that pass the restricted level, with Secrets and a user's image too": func(m *managed) {
			name := strings.Repeat("a", 63)
			m.apply("AgentRun", name, `image: golang, model: {provider: OpenAI, name: m, apiKeySecretRef: {name: llm, key: k}},
				workspace: {repositories: [{url: 'https://git.test/a', secretName: git}]}, envFrom: [{secretRef: {name: own}}]`)
			pod := m.pod(name, 1)
			m.require(pod.Spec.Containers[1].Command[0] == "sh" && slices.Contains(pod.Spec.Containers[0].Args, "--skip-initial-turn"), pod.Spec)
		},
		"says why a run cannot start, and starts it once that is mended": func(m *managed) {
			m.apply("AgentRun", "c", "parent: p")
			m.await("c", "Pending ParentNotFound")
			m.apply("AgentRun", "p", "templateName: backend")
			m.await("p", "Pending TemplateNotFound")
			m.apply("AgentTemplate", "backend", commandAgent)
			m.setPodStatus(m.pod("c", 1), corev1.ContainerState{Waiting: &corev1.ContainerStateWaiting{Reason: "ErrImagePull", Message: "no"}})
			m.await("c", "Pending ImagePullFailed")
		},
		"puts the API server's refusal of a pod into status": func(m *managed) {
			m.apply("AgentRun", "unsafe", commandAgent+"podTemplate: {spec: {securityContext: {runAsNonRoot: false}}}")
			m.apply("AgentRun", "invalid", commandAgent+"podTemplate: {spec: {hostname: Not_Valid}}")
			m.apply("AgentRun", "malformed", commandAgent+"podTemplate: {spec: {containers: [{name: {a: b}}]}}")
			m.await("unsafe", "Pending PodSecurity")
			m.await("invalid", "Error InvalidSettings")
			m.await("malformed", "Error InvalidSettings")
		},
		"fires the watchdog by its own timer, after a restart that moved nothing": func(m *managed) {
			m.wait(m.working("p", ""))
			deadline := m.await("p", "WaitingForEvents").Status.WatchdogDeadline
			m.stop()
			m.clock.SetTime(deadline.Add(-50 * time.Millisecond))
			m.start()
			m.eventually("the run has been looked at", func() bool {
				return get[corev1.Pod](m.namespace, m.pod("p", 1).Name).Annotations["karpenter.sh/do-not-disrupt"] == "false"
			})
			m.require(m.await("p", "WaitingForEvents").Status.WatchdogDeadline.Equal(deadline), "another deadline")
			m.clock.SetTime(deadline.Time)
			m.require(m.await("p", "InProgress").Status.LastResume.Cause == v1.CauseWatchdog, "another cause")
		},
		"replaces a deleted pod and a crashed one, and removes the old": func(m *managed) {
			must(m.t, m.Delete(m.t.Context(), m.working("p", "")))
			second := m.boot("p", 2)
			m.setPodStatus(second, corev1.ContainerState{Terminated: &corev1.ContainerStateTerminated{ExitCode: 1}})
			m.pass(time.Second, m.await("p", "InProgress Restarting"))
			m.pod("p", 3)
			m.eventually("the old pod is gone", func() bool { return get[corev1.Pod](m.namespace, second.Name) == nil })
		},
		"owns a child applied by hand, wakes its parent, and lets the next child out of the queue": func(m *managed) {
			m.wait(m.working("p", "limits: {maxActiveChildren: 1}"))
			first := m.working("a", "parent: p")
			m.apply("AgentRun", "b", "parent: p")
			m.await("b", "Pending Queued")
			m.finish(first, "42")
			parent := m.await("p", "InProgress")
			m.pod("b", 1)
			m.eventually("the parent owns the child", func() bool { return metav1.IsControlledBy(get[v1.AgentRun](m.namespace, "a"), parent) })
		},
		"cancels a whole tree from a done root, and removes the pods": func(m *managed) {
			m.finish(m.working("p", ""), "done")
			m.working("a", "parent: p")
			pod := m.working("x", "parent: a")
			must(m.t, m.patch("AgentRun", "p", "cancel: Tree"))
			m.await("x", "Cancelled AncestorCancelled")
			m.eventually("the tree is cancelled and the pod is gone", func() bool {
				return m.await("p", "Success").Status.TreePhase == v1.PhaseCancelled && get[corev1.Pod](m.namespace, pod.Name) == nil
			})
		},
		"deletes a root after its TTL, and the sweep then removes its data": func(m *managed) {
			m.finish(m.working("p", "ttlSecondsAfterDone: 60"), "done")
			owners := func() int {
				all, err := m.storage.Owners(m.t.Context(), m.name)
				must(m.t, err)
				return len(all)
			}
			m.require(owners() == 1, "no data")
			m.pass(time.Minute, m.await("p", "Success"))
			m.eventually("the run and its data are gone", func() bool { return get[v1.AgentRun](m.namespace, "p") == nil && owners() == 0 })
		},
		"can write the status of the largest run, or else refuses that run at its start": func(m *managed) {
			// JSON takes six bytes for each of these.
			text := func(kib int) string { return strings.Repeat("<", kib<<10) }
			m.working("p", "")
			m.apply("AgentRun", "huge", fmt.Sprintf("%sprompt: %s, instructions: %s", commandAgent, text(128), text(42)))
			m.await("huge", "Error InvalidSettings")

			name := strings.Repeat("a", 50)
			m.apply("AgentRun", name, fmt.Sprintf("parent: p, prompt: %s, instructions: %s", text(128), text(2)))
			m.finish(m.boot(name, 1), text(64))
			run := m.await(name, "Success")
			m.stop()
			for i := range v1.MaxChildren {
				run.Status.Children = append(run.Status.Children, v1.Child{Name: fmt.Sprintf("%063d", i), UID: run.UID, Done: true, Heard: 1000})
			}
			run.Status.ChildrenDone = "2000/2000"
			for len(run.Status.Ledger.Endings) < 3 {
				ending := run.Status.Ledger.Endings[0]
				ending.Number += int32(len(run.Status.Ledger.Endings))
				run.Status.Ledger.Endings = append(run.Status.Ledger.Endings, ending)
			}
			must(m.t, m.Status().Update(m.t.Context(), run))
		},
	}.check(t)
}

func TestTheMessageReconciler(t *testing.T) {
	cases{
		"says that a message is queued, delivered or rejected, and has its run own it": func(m *managed) {
			pod := m.working("p", "")
			m.apply("AgentMessage", "hint", "run: p, text: hurry")
			m.apply("AgentMessage", "yes", "run: p, approval: {id: a, decision: Approve}")
			m.awaitMessage("hint", "Queued TurnInProgress")
			m.awaitMessage("yes", "Rejected NoSuchApproval")
			m.wait(pod)
			m.eventually("the run owns the message", func() bool { return agentrun.OwningRun(m.awaitMessage("hint", "Delivered")) == agentrun.OwningRun(pod) })
			m.require(m.await("p", "InProgress").Status.Ledger.Inbox.Accepted == 2, "another number of inputs")
		},
		"keeps a message for a run that does not exist yet, for ten minutes": func(m *managed) {
			m.apply("AgentMessage", "early", "run: p, text: hello")
			m.apply("AgentMessage", "stray", "run: q, text: hello")
			m.awaitMessage("early", "Queued RunNotFound")
			m.apply("AgentRun", "p", commandAgent)
			m.awaitMessage("early", "Delivered")
			m.pass(12*time.Minute, m.awaitMessage("stray", "Queued RunNotFound"))
			m.awaitMessage("stray", "Rejected RunNotFound")
		},
		"gives a new run nothing that was for a deleted one of its name": func(m *managed) {
			old := m.working("p", "")
			m.apply("AgentMessage", "hint", "run: p, text: hurry")
			m.eventually("the run owns the message", func() bool { return agentrun.OwningRun(m.awaitMessage("hint", "Queued")) != "" })
			must(m.t, m.Delete(m.t.Context(), m.await("p", "InProgress")))
			m.require(m.working("p", "").Name != old.Name, old.Name)
			m.awaitMessage("hint", "Rejected RunDeleted")
			m.require(m.await("p", "InProgress").Status.Ledger.Inbox.Accepted == 1, "another number of inputs")
		},
	}.check(t)
}
