package doctor

import (
	"bytes"
	"context"
	"fmt"
	"strings"
	"time"

	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/plugin/follow"
	"agentrun.dev/agentrun/internal/plugin/steer"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

// maxNamedRuns is how many troubled runs a finding names.
const maxNamedRuns = 5

func (d doctor) namespaceExists(ctx context.Context) finding {
	var namespace corev1.Namespace
	switch err := d.cluster.Get(ctx, client.ObjectKey{Name: d.namespace}, &namespace); {
	case apierrors.IsNotFound(err):
		return finding{broken, d.namespace + " does not exist", "kubectl create namespace " + d.namespace}
	case err != nil:
		return failed(err)
	case namespace.DeletionTimestamp != nil:
		return finding{broken, d.namespace + " is being deleted", "choose another, with -n"}
	}
	return finding{verdict: good, text: d.namespace}
}

func (d doctor) grant() string {
	return fmt.Sprintf("kubectl -n %s create rolebinding NAME --clusterrole agentrun-editor --user YOU", d.namespace)
}

func (d doctor) rights(ctx context.Context) finding {
	var missing []string
	for _, right := range []authorizationv1.ResourceAttributes{
		{Verb: "create", Resource: "agentruns"},
		{Verb: "watch", Resource: "agentruns"},
		{Verb: "patch", Resource: "agentruns"},
		{Verb: "approve", Resource: "agentruns"},
		{Verb: "create", Resource: "agentmessages"},
		{Verb: "get", Resource: "agentruns", Subresource: viewerenv.Snapshot},
	} {
		right.Group, right.Namespace = v1.GroupVersion.Group, d.namespace
		review := authorizationv1.SelfSubjectAccessReview{Spec: authorizationv1.SelfSubjectAccessReviewSpec{ResourceAttributes: &right}}
		if err := d.cluster.Create(ctx, &review); err != nil {
			return failed(err)
		}
		if !review.Status.Allowed {
			missing = append(missing, strings.TrimSuffix(right.Verb+" "+right.Resource+"/"+right.Subresource, "/"))
		}
	}
	if len(missing) > 0 {
		return finding{warning, "you may not " + strings.Join(missing, ", "), d.grant()}
	}
	return finding{verdict: good, text: "you may start, steer and cancel runs"}
}

func (d doctor) template(ctx context.Context) finding {
	setUp := "kubectl agentrun init -n " + d.namespace
	var template v1.AgentTemplate
	err := d.cluster.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: v1.DefaultTemplateName}, &template)
	switch model := template.Spec.Model; {
	case apierrors.IsNotFound(err):
		return finding{warning, "there is no default template, so each run must bring a model, an agent or a template", setUp}
	case err != nil:
		return failed(err)
	case model == nil && template.Spec.Agent == nil:
		return finding{warning, "the default template has neither a model nor an agent", setUp}
	case model == nil:
		return finding{verdict: good, text: "the default template has an agent of its own"}
	case model.APIKeySecretRef != nil:
		if found := d.key(ctx, *model.APIKeySecretRef); found.verdict != good {
			return found
		}
	}
	return finding{verdict: good, text: fmt.Sprintf("the default template uses %s (%s). The model was not called", template.Spec.Model.Name, template.Spec.Model.Provider)}
}

func (d doctor) key(ctx context.Context, reference v1.SecretKey) finding {
	var secret corev1.Secret
	switch err := d.cluster.Get(ctx, client.ObjectKey{Namespace: d.namespace, Name: reference.Name}, &secret); {
	case apierrors.IsNotFound(err):
		return finding{broken, fmt.Sprintf("the model's Secret %s does not exist", reference.Name),
			fmt.Sprintf("kubectl -n %s create secret generic %s --from-file %s=FILE", d.namespace, reference.Name, reference.Key)}
	case err != nil:
		return failed(err)
	case len(bytes.TrimSpace(secret.Data[reference.Key])) == 0:
		return finding{broken, fmt.Sprintf("the model's Secret %s has nothing under %s", reference.Name, reference.Key),
			fmt.Sprintf("kubectl -n %s edit secret %s", d.namespace, reference.Name)}
	}
	return finding{verdict: good}
}

func (d doctor) runs(ctx context.Context) finding {
	runs, err := follow.Runs(d.cluster, client.InNamespace(d.namespace)).List(ctx)
	if err != nil {
		return failed(err)
	}
	var troubles []string
	for _, run := range runs {
		if run.Status.Phase == "" && time.Since(run.CreationTimestamp.Time) > steer.Patience {
			return finding{broken, "the operator has not taken up the run " + run.Name, "check that the manager runs, and that its --namespaces include " + d.namespace}
		}
		if run.Status.Obstacle != nil {
			troubles = append(troubles, run.Name+" is held up: "+display.Detail(run))
		}
	}
	if more := len(troubles) - maxNamedRuns; more > 0 {
		troubles = append(troubles[:maxNamedRuns], fmt.Sprintf("and %d more", more))
	}
	if len(troubles) > 0 {
		return finding{warning, strings.Join(troubles, "\n"), "supply what is missing, and they go on by themselves"}
	}
	return finding{verdict: good, text: fmt.Sprintf("none of %d is held up", len(runs))}
}
