package operator

import (
	"context"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"agentrun.dev/agentrun/internal/manager/pki"
)

// +kubebuilder:rbac:groups="",resources=namespaces,resourceNames=kube-system,verbs=get
// +kubebuilder:rbac:groups="",resources=secrets;configmaps,verbs=create,namespace=agentrun-system
// +kubebuilder:rbac:groups="",resources=secrets,resourceNames=agentrun-gateway-ca,verbs=get,namespace=agentrun-system
// +kubebuilder:rbac:groups="",resources=configmaps,verbs=get,namespace=agentrun-system

const caSecretName = "agentrun-gateway-ca" //nolint:gosec // A name, not a credential.

// installation is what all replicas of a manager share, in the operator's namespace.
type installation struct {
	live      client.Reader
	writer    client.Writer
	namespace string
}

// createOrGet creates object, or else reads into it the one that another replica has made.
func (i installation) createOrGet(ctx context.Context, object client.Object) error {
	object.SetNamespace(i.namespace)
	err := i.writer.Create(ctx, object)
	if apierrors.IsAlreadyExists(err) {
		return i.live.Get(ctx, client.ObjectKeyFromObject(object), object)
	}
	return err
}

func (i installation) loadCA(ctx context.Context) (map[string][]byte, error) {
	cert, key, err := pki.NewCA(time.Now())
	if err != nil {
		return nil, err
	}
	secret := &corev1.Secret{
		ObjectMeta: metav1.ObjectMeta{Name: caSecretName},
		Type:       corev1.SecretTypeTLS,
		Data:       map[string][]byte{corev1.TLSCertKey: cert, corev1.TLSPrivateKeyKey: key},
	}
	err = i.createOrGet(ctx, secret)
	return secret.Data, err
}
