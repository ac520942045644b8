package access

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"time"

	"connectrpc.com/connect"
	authorizationv1 "k8s.io/api/authorization/v1"

	v1 "agentrun.dev/agentrun/api/v1"
)

// +kubebuilder:rbac:groups=authorization.k8s.io,resources=subjectaccessreviews,verbs=create

// grantLifetime is how long a withdrawn right may still work.
const grantLifetime = 10 * time.Second

// errDenied is a failure, and so not remembered: a right works as soon as it is granted.
var errDenied = errors.New("denied")

// Right is something that RBAC can grant on agentruns.
type Right struct {
	Verb string
	// Subresource is empty for the run itself.
	Subresource string
	Namespace   string
	// Name is empty for every run of the namespace.
	Name string
}

// Authorize returns a Connect error unless the caller that Admit has let in has the right.
func (g *Gate) Authorize(ctx context.Context, right Right) error {
	who := ctx.Value(callerKey{}).(caller)
	asked := authorizationv1.ResourceAttributes{
		Verb:        right.Verb,
		Group:       v1.GroupVersion.Group,
		Version:     v1.GroupVersion.Version,
		Resource:    "agentruns",
		Subresource: right.Subresource,
		Namespace:   right.Namespace,
		Name:        right.Name,
	}
	spec := authorizationv1.SubjectAccessReviewSpec{
		ResourceAttributes: &asked, User: who.Username, UID: who.UID, Groups: who.Groups, Extra: map[string]authorizationv1.ExtraValue{},
	}
	for key, values := range who.Extra {
		spec.Extra[key] = values
	}
	question, err := json.Marshal(spec)
	if err != nil {
		return err
	}
	_, err = g.grants.Get(ctx, string(question), func(ctx context.Context) (struct{}, time.Duration, error) {
		review := &authorizationv1.SubjectAccessReview{Spec: spec}
		err := g.api.Create(ctx, review)
		if err == nil && (!review.Status.Allowed || review.Status.Denied) {
			err = errDenied
		}
		return struct{}{}, grantLifetime, err
	})
	switch {
	case errors.Is(err, errDenied):
		return connect.NewError(connect.CodePermissionDenied, errors.New(refusal(who, asked)))
	case err != nil:
		return connect.NewError(connect.CodeUnavailable, fmt.Errorf("asking the API server about your rights: %w", err))
	}
	return nil
}

func refusal(who caller, asked authorizationv1.ResourceAttributes) string {
	text := fmt.Sprintf("user %q cannot %s %s", who.Username, asked.Verb, asked.Resource)
	if asked.Subresource != "" {
		text += "/" + asked.Subresource
	}
	if asked.Name != "" {
		text += fmt.Sprintf(" %q", asked.Name)
	}
	if asked.Namespace != "" {
		text += fmt.Sprintf(" in the namespace %q", asked.Namespace)
	}
	return text + ": the roles edit and agentrun-editor grant that, and view does not"
}
