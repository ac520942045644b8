package operator

import (
	"context"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"agentrun.dev/agentrun/internal/manager/viewerapi"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=agentrun-gateway-ca,verbs=update,namespace=agentrun-system

// withPeople adds the services that people call to the one that workers call.
func withPeople(workers http.Handler, options viewerapi.Options) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", workers)
	mux.Handle(viewerapi.Handler(options))
	mux.Handle(viewerapi.SnapshotHandler(options))
	return mux
}

// publishTrust tells people's tools how to verify the gateway before they send it a credential.
func (i installation) publishTrust(ctx context.Context, ca []byte, serverName string) error {
	trust := map[string]string{viewerenv.CAKey: string(ca), viewerenv.ServerNameKey: serverName}
	published := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: viewerenv.TrustConfigMap}, Data: maps.Clone(trust)}
	if err := i.createOrGet(ctx, published); err != nil || maps.Equal(published.Data, trust) {
		return err
	}
	// Replicas that start together write the same, so none needs the lock.
	published.Data, published.ResourceVersion = trust, ""
	return i.writer.Update(ctx, published)
}
