package operator

import (
	"context"
	"maps"
	"net/http"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/manager"

	"agentrun.dev/agentrun/internal/manager/access"
	"agentrun.dev/agentrun/internal/manager/spending"
	"agentrun.dev/agentrun/internal/manager/viewerapi"
	"agentrun.dev/agentrun/internal/protocol/viewerenv"
)

// +kubebuilder:rbac:groups="",resources=configmaps,resourceNames=agentrun-gateway-ca,verbs=update,namespace=agentrun-system

// withPeople adds the services that people call to the one that workers call.
func withPeople(workers http.Handler, options viewerapi.Options, book *spending.Book) http.Handler {
	mux := http.NewServeMux()
	mux.Handle("/", workers)
	mux.Handle(viewerapi.Handler(options))
	mux.Handle(viewerapi.SnapshotHandler(options))
	mux.Handle(viewerapi.AttachmentHandler(options))
	mux.Handle(viewerapi.UsageHandler(options.Gate, book))
	return mux
}

// newGate checks the sign-ins' admission policy at once, so that the first person need not sign in twice.
func newGate(ctx context.Context, mgr manager.Manager, namespace string) (*access.Gate, error) {
	api, err := client.New(mgr.GetConfig(), client.Options{HTTPClient: mgr.GetHTTPClient(), Scheme: mgr.GetScheme(), Mapper: mgr.GetRESTMapper()})
	if err != nil {
		return nil, err
	}
	gate := access.NewGate(api, namespace, clock.RealClock{})
	if err := gate.CheckPolicy(ctx); err != nil {
		mgr.GetLogger().Error(err, "People cannot sign in to the gateway yet")
	}
	return gate, nil
}

// publishTrust tells people's tools how to verify the gateway before they sign in.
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
