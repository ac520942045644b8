package netpolicy

import (
	"context"
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/api/equality"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/keymutex"
	"sigs.k8s.io/controller-runtime/pkg/builder"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	"sigs.k8s.io/controller-runtime/pkg/reconcile"
)

// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,verbs=list;watch;create
// +kubebuilder:rbac:groups=networking.k8s.io,resources=networkpolicies,resourceNames=agentrun-no-ingress;agentrun-no-cloud-metadata,verbs=update;delete

// Keeper writes the policies before a namespace's first worker, and again whenever any policy there changes.
type Keeper struct {
	cached client.Client
	live   client.Reader
	// blocked are the metadata addresses. With none, there is no egress policy.
	blocked []netip.Prefix
	// namespaces keeps runs that start together from each writing the same policies.
	namespaces keymutex.KeyMutex
}

// Setup adds a Keeper to a manager.
func Setup(ctx context.Context, mgr manager.Manager, blocked []netip.Prefix) (*Keeper, error) {
	keeper := &Keeper{cached: mgr.GetClient(), live: mgr.GetAPIReader(), blocked: blocked, namespaces: keymutex.NewHashed(64)}
	// The informer must exist before the first run is reconciled.
	if _, err := mgr.GetCache().GetInformer(ctx, &networkingv1.NetworkPolicy{}); err != nil {
		return nil, err
	}
	byNamespace := handler.EnqueueRequestsFromMapFunc(func(_ context.Context, policy client.Object) []reconcile.Request {
		return []reconcile.Request{{NamespacedName: types.NamespacedName{Namespace: policy.GetNamespace()}}}
	})
	return keeper, builder.ControllerManagedBy(mgr).Named("networkpolicy").Watches(&networkingv1.NetworkPolicy{}, byNamespace).Complete(keeper)
}

// Reconcile leaves alone a namespace that has neither our policies nor a pod for them.
func (k *Keeper) Reconcile(ctx context.Context, request reconcile.Request) (reconcile.Result, error) {
	var pods corev1.PodList
	ours, _, err := read(ctx, k.cached, request.Namespace)
	if err == nil && len(ours) == 0 {
		err = k.cached.List(ctx, &pods, client.InNamespace(request.Namespace), client.HasLabels{Label}, client.UnsafeDisableDeepCopy)
	}
	if err != nil || len(ours) == 0 && len(pods.Items) == 0 {
		return reconcile.Result{}, err
	}
	if err = k.Sync(ctx, request.Namespace); apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) {
		err = nil
	}
	return reconcile.Result{}, err
}

// Sync has a namespace's policies in place. It costs no request if they are.
func (k *Keeper) Sync(ctx context.Context, namespace string) error {
	if writes, err := k.plan(ctx, k.cached, namespace); err != nil || len(writes) == 0 {
		return err
	}
	k.namespaces.LockKey(namespace)
	defer func() { _ = k.namespaces.UnlockKey(namespace) }()
	// The cache may lack a policy that was applied together with the run, and ours must not open what that one closes.
	writes, err := k.plan(ctx, k.live, namespace)
	for _, write := range writes {
		err = errors.Join(err, write())
	}
	if err != nil {
		return fmt.Errorf("writing the workers' NetworkPolicy: %w", err)
	}
	return nil
}

// plan returns the writes that would make a namespace's policies right.
func (k *Keeper) plan(ctx context.Context, reader client.Reader, namespace string) (writes []func() error, err error) {
	ours, others, err := read(ctx, reader, namespace)
	if err != nil {
		return nil, err
	}
	for name, wanted := range map[string]*networkingv1.NetworkPolicySpec{IngressName: noIngress(), EgressName: noMetadata(k.blocked, others)} {
		switch policy, exists := ours[name]; {
		case wanted == nil && exists:
			writes = append(writes, func() error { return client.IgnoreNotFound(k.cached.Delete(ctx, &policy)) })
		case wanted == nil:
		case !exists:
			policy.ObjectMeta = metav1.ObjectMeta{Namespace: namespace, Name: name, Labels: map[string]string{"app.kubernetes.io/managed-by": "agentrun"}}
			policy.Spec = *wanted
			writes = append(writes, func() error { return k.cached.Create(ctx, &policy) })
		case !equality.Semantic.DeepEqual(&policy.Spec, wanted):
			policy.Spec = *wanted
			writes = append(writes, func() error { return k.cached.Update(ctx, &policy) })
		}
	}
	return writes, nil
}

// read returns a namespace's policies: ours by name, and the others in a fixed order.
func read(ctx context.Context, reader client.Reader, namespace string) (ours map[string]networkingv1.NetworkPolicy, others []networkingv1.NetworkPolicy, err error) {
	var all networkingv1.NetworkPolicyList
	err = reader.List(ctx, &all, client.InNamespace(namespace))
	ours = map[string]networkingv1.NetworkPolicy{}
	for _, policy := range all.Items {
		if policy.Name == IngressName || policy.Name == EgressName {
			ours[policy.Name] = policy
		} else {
			others = append(others, policy)
		}
	}
	slices.SortFunc(others, func(a, b networkingv1.NetworkPolicy) int { return strings.Compare(a.Name, b.Name) })
	return ours, others, err
}
