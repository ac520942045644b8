package workerpod_test

import (
	"errors"
	"strings"
	"testing"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

func describeFault(fault *agentrun.Fault) string {
	switch {
	case fault == nil:
		return ""
	case fault.Final:
		return "final " + fault.Reason + ": " + fault.Message
	}
	return fault.Reason + ": " + fault.Message
}

func describePod(pod *agentrun.Pod) string {
	loss := pod.Loss
	if loss == nil {
		return describeFault(pod.Fault)
	}
	kind := map[bool]string{false: "crash", true: "disruption"}[loss.Disruption]
	if !loss.At.IsZero() {
		kind += " at " + loss.At.UTC().Format(time.TimeOnly)
	}
	return kind + ": " + loss.Message
}

func TestWhatAPodShows(t *testing.T) {
	const (
		noon     = "'2027-01-01T12:00:00Z'"
		deleting = "metadata: {deletionTimestamp: " + noon + "}\n"
		running  = "containerStatuses: [{name: agent, state: {running: {}}}]"
		killed   = "containerStatuses: [{name: agent, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]"
		target   = "conditions: [{type: DisruptionTarget, status: 'True', message: preempted}]"
	)
	waiting := func(reason, message string) string {
		return "status: {containerStatuses: [{name: agent, state: {waiting: {reason: " + reason + ", message: '" + message + "'}}}]}"
	}
	for name, c := range map[string]struct{ pod, want string }{
		"nothing while it starts":         {waiting("ContainerCreating", ""), ""},
		"nothing while it runs":           {"status: {" + running + "}", ""},
		"nothing of a sidecar's exit":     {"status: {containerStatuses: [{name: db, state: {terminated: {exitCode: 1}}}, {name: agent, state: {running: {}}}]}", ""},
		"nothing of a sidecar's image":    {"status: {containerStatuses: [{name: db, state: {waiting: {reason: ErrImagePull}}}, {name: agent, state: {running: {}}}]}", ""},
		"nothing of an eviction not made": {"status: {" + running + ", " + target + "}", ""},
		"nothing of an unready sidecar":   {"status: {conditions: [{type: Ready, status: 'False'}, {type: ContainersReady, status: 'False'}]}", ""},

		"no node that fits":       {"status: {conditions: [{type: PodScheduled, status: 'False', message: no cpu}]}", "Unschedulable: no cpu"},
		"an image not pulled":     {waiting("ImagePullBackOff", "golang"), "ImagePullFailed: golang"},
		"a missing Secret":        {waiting("CreateContainerConfigError", `secret "llm" not found`), `SecretNotFound: secret "llm" not found`},
		"a missing key":           {waiting("CreateContainerConfigError", "no key k in Secret a/b"), "SecretNotFound: no key k in Secret a/b"},
		"a missing ConfigMap":     {waiting("CreateContainerConfigError", "no configmap"), "PodNotStarting: no configmap"},
		"an image that cannot be": {waiting("InvalidImageName", "A:B"), "final InvalidSettings: A:B"},
		"no such executable": {
			"status: {phase: Failed, containerStatuses: [{name: agent, state: {terminated: {reason: StartError, message: 'exec: not found'}}}]}",
			"final WorkerFailed: exec: not found",
		},

		"a crash in an OOM kill, while a sidecar runs on": {"status: {phase: Running, " + killed + "}", "crash: the agent's container exited with 137 (OOMKilled)"},
		"a crash of the agent's container, and not of the worker that left because of it": {
			"status: {phase: Failed, containerStatuses: [{name: worker, state: {terminated: {exitCode: 1}}}, {name: agent, state: {terminated: {exitCode: 137, reason: OOMKilled}}}]}",
			"crash: the agent's container exited with 137 (OOMKilled)",
		},
		"a crash of the worker, and not of the agent's container that left because of it": {
			"status: {phase: Failed, containerStatuses: [{name: agent, state: {terminated: {exitCode: 0}}}, {name: worker, state: {terminated: {exitCode: 2, reason: Error}}}]}",
			"crash: the worker exited with 2 (Error)",
		},
		"the agent's image not pulled, while the worker runs": {
			"status: {containerStatuses: [{name: agent, state: {waiting: {reason: ErrImagePull, message: golang}}}, {name: worker, state: {running: {}}}]}", "ImagePullFailed: golang",
		},
		"a crash once the kubelet has had time to call it an eviction": {
			"status: {phase: Running, containerStatuses: [{name: worker, state: {terminated: {exitCode: 1, reason: Error, finishedAt: " + noon + "}}}]}",
			"crash at 12:00:15: the worker exited with 1 (Error)",
		},
		"a crash in an init container": {
			"status: {phase: Failed, initContainerStatuses: [{name: seed, state: {terminated: {exitCode: 2, reason: Error, message: oops}}}]}",
			"crash: the init container seed exited with 2 (Error): oops",
		},
		"a crash in an eviction for its own use of disk": {
			"status: {phase: Failed, reason: Evicted, message: usage exceeds the limit, " + target + "}", "crash: the pod was evicted: usage exceeds the limit",
		},
		"a disruption in an eviction for others' use": {
			"status: {phase: Failed, reason: Evicted, message: the node was low, " + target + "}", "disruption: the pod was disrupted: preempted",
		},
		"a disruption in a preemption, whatever the exit code": {"status: {" + killed + ", " + target + "}", "disruption: the pod was disrupted: preempted"},
		"a disruption at the end of its grace period":          {deleting + "status: {" + running + "}", "disruption at 12:00:00: the pod was deleted"},
		"the same before the kubelet has reported it running":  {deleting, "disruption at 12:00:00: the pod was deleted"},
		"a disruption soon after its node goes silent": {
			"status: {" + running + ", conditions: [{type: Ready, status: 'False', lastTransitionTime: " + noon + "}, {type: ContainersReady, status: 'True'}]}",
			"disruption at 12:00:30: the pod's node stopped answering",
		},
	} {
		t.Run(name, func(t *testing.T) {
			if got := describePod(workerpod.Observe(parse[corev1.Pod](t, c.pod))); got != c.want {
				t.Errorf("got %q, want %q", got, c.want)
			}
		})
	}
}

func TestWhatTheAPIServersRefusalOfAPodMeans(t *testing.T) {
	forbidden := func(why string) error {
		return apierrors.NewForbidden(schema.GroupResource{Resource: "pods"}, "p", errors.New(why))
	}
	for want, err := range map[string]error{
		"":                       errors.New("connection refused"),
		"QuotaExceeded: ":        forbidden("exceeded quota: team"),
		"PodSecurity: ":          forbidden(`violates PodSecurity "restricted:latest"`),
		"PodRefused: pods":       forbidden(`serviceaccount "builder" not found`),
		"PodRefused: Pod":        apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", nil),
		"final InvalidSettings:": apierrors.NewInvalid(schema.GroupKind{Kind: "Pod"}, "p", field.ErrorList{field.Required(field.NewPath("spec", "x"), "")}),
	} {
		if got := describeFault(workerpod.Refusal(err)); !strings.HasPrefix(got, want) || (got == "") != (want == "") {
			t.Errorf("for %v got %q, want %q", err, got, want)
		}
	}
}

func TestOnlyAWarningIsAFault(t *testing.T) {
	for kind, want := range map[string]string{corev1.EventTypeWarning: `SecretNotFound: secret "git" not found`, corev1.EventTypeNormal: ""} {
		if got := describeFault(workerpod.EventFault(&corev1.Event{Type: kind, Message: `secret "git" not found`})); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}
