package controllers

import (
	"context"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/labels"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// metadata is what a run or a message should have. What is left empty asks for nothing.
type metadata struct {
	// owner is one to add.
	owner *v1.AgentRun
	// id is the value of v1.IDAnnotation.
	id string
	// user is put back if a replace has dropped v1.UserAnnotation.
	user string
	// root is the run whose shared labels the object takes.
	root *v1.AgentRun
}

// patchMetadata makes all changes in one write. It returns the object as stored, or nil if it wrote nothing.
func patchMetadata[T client.Object](ctx context.Context, writer client.Writer, object T, wanted metadata) (written T, err error) {
	var newLabels labels.Set
	if wanted.root != nil {
		newLabels = agentrun.MissingLabels(object, wanted.root)
	}
	newAnnotations := labels.Set{}
	if wanted.id != "" && wanted.id != object.GetAnnotations()[v1.IDAnnotation] {
		newAnnotations[v1.IDAnnotation] = wanted.id
	}
	if wanted.user != "" && agentrun.User(object) == "" {
		newAnnotations[v1.UserAnnotation] = wanted.user
	}
	if wanted.owner == nil && len(newLabels)+len(newAnnotations) == 0 {
		return written, nil
	}
	patched := object.DeepCopyObject().(T)
	patched.SetLabels(labels.Merge(object.GetLabels(), newLabels))
	patched.SetAnnotations(labels.Merge(object.GetAnnotations(), newAnnotations))
	if wanted.owner != nil {
		// Any controller that the object has stays in place.
		reference := workerpod.OwnerReference(wanted.owner)
		reference.Controller = new(metav1.GetControllerOfNoCopy(object) == nil)
		patched.SetOwnerReferences(append(patched.GetOwnerReferences(), reference))
	}
	if err := writer.Patch(ctx, patched, client.MergeFromWithOptions(object, client.MergeFromWithOptimisticLock{})); err != nil {
		return written, ignoreChanged(err)
	}
	return patched, nil
}
