package operator

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"agentrun.dev/agentrun/internal/manager/store"
)

// identityName is the ConfigMap that says which store the installation uses.
const identityName = "agentrun-store-identity"

var errOtherStore = errors.New("--store-url or --store-folder leads to another store than the one that this installation uses")

// clusterUID survives a restore of etcd, and differs in any other cluster.
func (i installation) clusterUID(ctx context.Context) (string, error) {
	var cluster corev1.Namespace
	if err := i.live.Get(ctx, client.ObjectKey{Name: metav1.NamespaceSystem}, &cluster); err != nil {
		return "", fmt.Errorf("identifying the cluster: %w", err)
	}
	return string(cluster.UID), nil
}

// openStore returns this cluster's part of the bucket, if it is the one that all replicas share.
//
// A store that has worked before may be down. The manager then starts all the same, so
// that runs can show the cause and be cancelled, and checks the store before its first
// use. It calls stop if that turns out to be another.
func (i installation) openStore(ctx context.Context, cluster string, options Options, stop context.CancelCauseFunc) (*store.Store, error) {
	folder := cmp.Or(strings.Trim(options.StoreFolder, "/ "), cluster)
	log.FromContext(ctx).Info("Opening the store", "folder", folder)
	unchecked := store.New(options.Bucket, folder, options.StoreLimits)
	identity := unchecked.Identity
	if folder != cluster {
		// A mistyped name must not become a new and empty folder.
		identity = unchecked.ExistingIdentity
	}
	id, err := identity(ctx)
	if errors.Is(err, store.ErrNeverUsed) {
		return nil, fmt.Errorf("--store-folder=%s: %w. It is the UID of the earlier cluster's namespace kube-system", folder, err)
	}
	if err == nil {
		return unchecked, i.checkIdentity(ctx, id)
	}
	if errors.Is(err, store.ErrDamaged) || errors.Is(err, store.ErrOverwrites) ||
		i.live.Get(ctx, client.ObjectKey{Namespace: i.namespace, Name: identityName}, &corev1.ConfigMap{}) != nil {
		return nil, fmt.Errorf("opening the store: %w", err)
	}

	log.FromContext(ctx).Error(err, "The store does not answer, and runs pause until it does")
	return store.New(store.Gated(options.Bucket, func(ctx context.Context) error {
		id, err := identity(ctx)
		if err != nil {
			return err
		}
		if err = i.checkIdentity(ctx, id); errors.Is(err, errOtherStore) {
			stop(err)
		}
		return err
	}), folder, options.StoreLimits), nil
}

// checkIdentity compares a store's id with the one that the first replica recorded.
func (i installation) checkIdentity(ctx context.Context, id string) error {
	first := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: identityName}, Data: map[string]string{"identity": id}}
	if err := i.createOrGet(ctx, first); err != nil {
		return fmt.Errorf("recording the store's identity: %w", err)
	}
	if first.Data["identity"] != id {
		return fmt.Errorf("%w: replicas must share one bucket or volume. To move the store, copy all of it. "+
			"To go on with an earlier cluster's runs, set --store-folder. To use this store, and lose what runs have in the other, delete the ConfigMap %s/%s", errOtherStore, i.namespace, identityName)
	}
	return nil
}
