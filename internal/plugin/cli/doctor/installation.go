package doctor

import (
	"context"
	"fmt"
	"strings"

	"connectrpc.com/connect"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	admissionv1 "k8s.io/client-go/kubernetes/typed/admissionregistration/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const install = "install the operator, with install.yaml, Helm or make deploy"

func (d doctor) api(ctx context.Context) finding {
	for _, list := range []client.ObjectList{&v1.AgentRunList{}, &v1.AgentTemplateList{}, &v1.AgentMessageList{}} {
		switch err := d.cluster.List(ctx, list, client.InNamespace(d.namespace), client.Limit(1)); {
		case apierrors.IsNotFound(err):
			return finding{broken, "the cluster lacks the CRDs of " + v1.GroupVersion.String(), install}
		case apierrors.IsForbidden(err):
			return failed(err)
		case err != nil:
			return finding{broken, err.Error(), "check the context and its credentials, with kubectl cluster-info"}
		}
	}
	return finding{verdict: good, text: v1.GroupVersion.String() + " is served"}
}

func (d doctor) policies(ctx context.Context) finding {
	config, err := d.Config()
	if err != nil {
		return failed(err)
	}
	admission, err := admissionv1.NewForConfig(config)
	if err != nil {
		return failed(err)
	}
	for _, name := range []string{"agentruns.agentrun.dev", "agentmessages.agentrun.dev", "agentsignins.agentrun.dev", "users.agentrun.dev"} {
		_, err := admission.ValidatingAdmissionPolicies().Get(ctx, name, metav1.GetOptions{})
		if err == nil {
			_, err = admission.ValidatingAdmissionPolicyBindings().Get(ctx, name, metav1.GetOptions{})
		}
		switch {
		case apierrors.IsNotFound(err):
			return finding{broken, err.Error() + ", so approvals and senders can be forged", install}
		case apierrors.IsForbidden(err):
			return finding{verdict: good, text: "not checked: only an administrator may read them"}
		case err != nil:
			return failed(err)
		}
	}
	return finding{verdict: good, text: "the admission policies are in force"}
}

func (d doctor) manager(ctx context.Context) finding {
	namespace := d.GatewayOptions.Namespace
	selector, err := labels.Parse(viewerenv.ManagerSelector)
	if err != nil {
		return failed(err)
	}
	var pods corev1.PodList
	if err := d.cluster.List(ctx, &pods, &client.ListOptions{Namespace: namespace, LabelSelector: selector}); err != nil {
		return failed(err)
	}
	if len(pods.Items) == 0 {
		return finding{broken, "no manager pod is in the namespace " + namespace, install + ", scale it up, or give --operator-namespace"}
	}
	var troubles []string
	for _, pod := range pods.Items {
		if trouble := troubleOf(pod); trouble != "" {
			troubles = append(troubles, pod.Name+" is not ready: "+trouble)
		}
	}
	found := finding{warning, strings.Join(troubles, "\n"), fmt.Sprintf("see kubectl -n %s describe pods, and their logs", namespace)}
	switch len(troubles) {
	case 0:
		return finding{verdict: good, text: fmt.Sprintf("%d of %[1]d pods ready", len(pods.Items))}
	case len(pods.Items):
		found.verdict = broken
	}
	return found
}

func troubleOf(pod corev1.Pod) string {
	for _, container := range pod.Status.ContainerStatuses {
		if waiting := container.State.Waiting; waiting != nil {
			return strings.TrimSpace(waiting.Reason + " " + waiting.Message)
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Type == corev1.PodReady && condition.Status == corev1.ConditionTrue {
			return ""
		}
	}
	for _, condition := range pod.Status.Conditions {
		if condition.Message != "" {
			return condition.Message
		}
	}
	return string(pod.Status.Phase)
}

// gateway asks for the transcript of a run that cannot exist, which tries each step on the way.
func (d doctor) gateway(ctx context.Context) finding {
	gateway, err := d.Gateway(ctx)
	if err == nil {
		err = gateway.Probe(ctx, &pb.RunReference{Namespace: d.namespace, Name: "doctor", Uid: "none"})
	}
	if connect.CodeOf(err) == connect.CodeNotFound {
		return finding{verdict: good, text: "verified and signed in, and you may read transcripts"}
	}
	if connect.CodeOf(err) == connect.CodePermissionDenied {
		return finding{warning, err.Error(), d.grant()}
	}
	return finding{verdict: broken, text: fmt.Sprint(err)}
}
