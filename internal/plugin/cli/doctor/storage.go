package doctor

import (
	"context"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"
)

const storeClaim = "agentrun-store"

func (d doctor) volume(ctx context.Context) finding {
	namespace := d.GatewayOptions.Namespace
	var claim corev1.PersistentVolumeClaim
	switch err := d.cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: storeClaim}, &claim); {
	case apierrors.IsNotFound(err):
		return finding{verdict: good, text: "none is claimed"}
	case apierrors.IsForbidden(err):
		return finding{verdict: good, text: "not checked: only an administrator may read it"}
	case err != nil:
		return failed(err)
	case claim.Status.Phase == corev1.ClaimBound:
		return finding{verdict: good, text: "the claim " + storeClaim + " is bound"}
	case claim.Spec.StorageClassName == nil:
		// Kubernetes fills in the default class as soon as there is one.
		return finding{broken, "the cluster has no default StorageClass, so the manager gets no volume",
			"kubectl annotate storageclass NAME storageclass.kubernetes.io/is-default-class=true"}
	}
	return finding{broken, "the claim " + storeClaim + " is " + string(claim.Status.Phase), "see kubectl -n " + namespace + " describe pvc " + storeClaim}
}
