package operator

import (
	"context"
	"errors"
	"fmt"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"agentrun.dev/agentrun/internal/manager/store"
)

// identityName is the ConfigMap that says which store the installation uses.
const identityName = "agentrun-store-identity"

var errOtherStore = errors.New("--store-url leads to another store than the one that this installation uses")

// openStore returns this cluster's part of the bucket, if it is the one that all replicas share.
//
// A store that has worked before may be down. The manager then starts all the same, so
// that runs can show the cause and be cancelled, and checks the store before its first
// use. It calls stop if that turns out to be another.
func (i installation) openStore(ctx context.Context, options Options, stop context.CancelCauseFunc) (*store.Store, error) {
	// This UID survives a restore of etcd, and differs in any other cluster.
	var cluster corev1.Namespace
	if err := i.live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &cluster); err != nil {
		return nil, fmt.Errorf("identifying the cluster: %w", err)
	}
	unchecked := store.New(options.Bucket, string(cluster.UID), options.StoreLimits)
	id, err := unchecked.Identity(ctx)
	if err == nil {
		return unchecked, i.checkIdentity(ctx, id)
	}
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrOverwrites) ||
		i.live.Get(ctx, client.ObjectKey{Namespace: i.namespace, Name: identityName}, &corev1.ConfigMap{}) != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}

	log.FromContext(ctx).Error(err, "The store does not answer, and runs pause until it does")
	return store.New(store.Gated(options.Bucket, func(ctx context.Context) error {
		id, err := unchecked.Identity(ctx)
		if err != nil {
			return err
		}
		if err = i.checkIdentity(ctx, id); errors.Is(err, errOtherStore) {
			stop(err)
		}
		return err
	}), string(cluster.UID), options.StoreLimits), nil
}

// checkIdentity compares a store's id with the one that the first replica recorded.
func (i installation) checkIdentity(ctx context.Context, id string) error {
	first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: identityName}, Data: map[string]string{"identity": id}}
	if err := i.createOrGet(ctx, first); err != nil {
		return fmt.Errorf("recording the store's identity: %w", err)
	}
	if first.Data["identity"] != id {
		return fmt.Errorf("%w: replicas must share one bucket or volume. To move the store, copy all of it. "+
			"To start on an empty one, and lose what runs have stored, delete the ConfigMap %s/%s", errOtherStore, i.namespace, identityName)
	}
	return nil
}
