// Package operator assembles a manager: the store, the gateway and the controllers.
package operator

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	corev1 "k8s.io/api/core/v1"
	eventsv1 "k8s.io/api/events/v1"
	networkingv1 "k8s.io/api/networking/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/rest"
	"k8s.io/component-base/featuregate"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/client"
	ctrlconfig "sigs.k8s.io/controller-runtime/pkg/config"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/manager"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/manager/gateway"
	"agentrun.dev/agentrun/internal/manager/live"
	"agentrun.dev/agentrun/internal/manager/netpolicy"
	"agentrun.dev/agentrun/internal/manager/pki"
	"agentrun.dev/agentrun/internal/manager/reclaim"
	"agentrun.dev/agentrun/internal/manager/recorder"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/manager/viewerapi"
	"agentrun.dev/agentrun/internal/manager/workerpod"
)

// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,verbs=create,namespace=agentrun-system
// +kubebuilder:rbac:groups=coordination.k8s.io,resources=leases,resourceNames=agentrun-manager,verbs=get;update,namespace=agentrun-system
// +kubebuilder:rbac:groups="",resources=events,verbs=create;patch,namespace=agentrun-system

// WaitForEventsPhase is the feature gate that makes waiting a phase of its own.
const WaitForEventsPhase featuregate.Feature = "WaitForEventsPhase"

// Features lists the feature gates with their defaults.
var Features = map[featuregate.Feature]featuregate.FeatureSpec{
	WaitForEventsPhase: {Default: true, PreRelease: featuregate.Beta},
}

// Options configure a manager.
type Options struct {
	// Namespace is the operator's own.
	Namespace string
	// WatchNamespaces limits the operator to some namespaces. Empty means all.
	WatchNamespaces []string
	LeaderElect     bool

	GatewayAddress string
	// GatewayURL is where workers reach the gateway.
	GatewayURL     string
	MetricsAddress string
	HealthAddress  string
	ProfileAddress string

	Site        workerpod.Site
	WorkerImage string
	Bucket      store.Bucket
	// StoreFolder is another cluster's folder to go on in. Empty means this cluster's own.
	StoreFolder       string
	StoreURL          string
	StoreLimits       store.Limits
	MaxWorkspaceBytes int64
	MaxUploadBytes    int64
	Ceilings          v1.Limits
	Gates             featuregate.FeatureGate

	// BlockedAddresses are the cloud's metadata addresses, which workers may not reach.
	BlockedAddresses []netip.Prefix
	// NotificationsDir holds the file of receivers. Empty means that there are none.
	NotificationsDir string
	TraceContent     bool
	// RunsRead, if set, is told how many runs there were at the start. It may block until ctx ends.
	RunsRead func(ctx context.Context, count int)
}

// Scheme returns the kinds that a manager works with.
func Scheme() (*runtime.Scheme, error) {
	scheme := runtime.NewScheme()
	return scheme, errors.Join(v1.AddToScheme(scheme), corev1.AddToScheme(scheme), networkingv1.AddToScheme(scheme),
		authenticationv1.AddToScheme(scheme), authorizationv1.AddToScheme(scheme), eventsv1.AddToScheme(scheme))
}

// Run runs a manager until ctx ends.
func Run(ctx context.Context, config *rest.Config, options Options) error {
	mgr, err := newManager(config, options)
	if err != nil {
		return err
	}
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	own := installation{mgr.GetAPIReader(), mgr.GetClient(), options.Namespace}
	cluster, err := own.clusterUID(ctx)
	if err != nil {
		return err
	}
	storage, err := own.openStore(ctx, cluster, options, stop)
	if err != nil {
		return err
	}
	ca, err := own.loadCA(ctx)
	if err != nil {
		return fmt.Errorf("loading the gateway's CA: %w", err)
	}
	gatewayURL, err := url.Parse(options.GatewayURL)
	if err != nil {
		return fmt.Errorf("the gateway's URL: %w", err)
	}
	tlsConfig, err := pki.ServerConfig(ca[corev1.TLSCertKey], ca[corev1.TLSPrivateKeyKey], gatewayURL.Hostname(), clock.RealClock{})
	if err != nil {
		return err
	}

	if err := own.publishTrust(ctx, ca[corev1.TLSCertKey], gatewayURL.Hostname()); err != nil {
		return fmt.Errorf("publishing the gateway's CA: %w", err)
	}
	gate, err := newGate(ctx, mgr, options.Namespace)
	if err != nil {
		return err
	}
	policies, err := netpolicy.Setup(ctx, mgr, options.BlockedAddresses)
	if err != nil {
		return err
	}

	events, err := recorder.New(mgr.GetClient())
	if err != nil {
		return err
	}
	runs := controllers.NewRuns(controllers.Dependencies{
		Client:              mgr.GetClient(),
		Live:                mgr.GetAPIReader(),
		Cache:               runcache.New(),
		Store:               storage,
		Recorder:            events,
		Clock:               clock.RealClock{},
		Ceilings:            options.Ceilings,
		ClusterUID:          cluster,
		Pods:                workerpod.Options{Image: options.WorkerImage, GatewayURL: options.GatewayURL, GatewayCA: string(ca[corev1.TLSCertKey]), Site: options.Site},
		SyncNetworkPolicies: policies.Sync,
	})
	hub, triggers := &live.Hub{}, &controllers.Triggers{Runs: runs}
	workers := gateway.Handler(gateway.Options{
		Triggers:          triggers,
		Hub:               hub,
		Runs:              runs,
		Store:             storage,
		Client:            mgr.GetClient(),
		Live:              mgr.GetAPIReader(),
		Ceilings:          options.Ceilings,
		WaitsArePhases:    func() bool { return options.Gates.Enabled(WaitForEventsPhase) },
		MaxWorkspaceBytes: options.MaxWorkspaceBytes,
		Proxy:             options.Site.Proxy,
	})
	people := viewerapi.Options{Gate: gate, MaxUploadBytes: options.MaxUploadBytes, Runs: runs, List: runs.Cache.List, Store: storage, Hub: hub}
	server := &gateway.Server{Address: options.GatewayAddress, TLS: tlsConfig, Handler: withPeople(workers, people, runs.Book)}
	if err := errors.Join(
		controllers.Setup(ctx, mgr, runs, options.WatchNamespaces),
		controllers.SetupTriggers(ctx, mgr, triggers, options.WatchNamespaces),
		addObservers(ctx, mgr, runs, options),
		mgr.Add(reclaim.New(runs.Cache, storage, runs.Clock)),
		mgr.Add(server),
		mgr.Add(events),
		mgr.AddHealthzCheck("ping", healthz.Ping),
		mgr.AddReadyzCheck("runs", func(*http.Request) error {
			if !runs.Cache.Synced() {
				return errors.New("the runs have not been read yet")
			}
			return nil
		}),
	); err != nil {
		return err
	}
	go func() {
		if known, err := runs.Cache.Listen(ctx, func(_, _ *v1.AgentRun) {}); err == nil && options.RunsRead != nil {
			options.RunsRead(ctx, len(known))
		}
	}()
	err = mgr.Start(ctx)
	if cause := context.Cause(ctx); errors.Is(cause, errOtherStore) {
		return cause
	}
	return err
}

func newManager(config *rest.Config, options Options) (manager.Manager, error) {
	scheme, err := Scheme()
	if err != nil {
		return nil, err
	}
	cache, err := controllers.CacheOptions(options.WatchNamespaces)
	if err != nil {
		return nil, err
	}
	return manager.New(config, manager.Options{
		Scheme:                        scheme,
		Cache:                         cache,
		Client:                        client.Options{FieldOwner: "agentrun-manager"},
		Metrics:                       metrics.Options{BindAddress: options.MetricsAddress},
		HealthProbeBindAddress:        options.HealthAddress,
		PprofBindAddress:              options.ProfileAddress,
		LeaderElection:                options.LeaderElect,
		LeaderElectionID:              "agentrun-manager",
		LeaderElectionNamespace:       options.Namespace,
		LeaderElectionReleaseOnCancel: true,
		// A standby takes over from a leader that shuts down within about this.
		RetryPeriod: new(time.Second),
		// The names are unique within a manager, and tests run several.
		Controller: ctrlconfig.Controller{SkipNameValidation: new(true)},
	})
}
