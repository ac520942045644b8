package operator

import (
	"context"
	"errors"
	"fmt"

	"sigs.k8s.io/controller-runtime/pkg/manager"

	"agentrun.dev/agentrun/controllers"
	"agentrun.dev/agentrun/internal/manager/metrics"
	"agentrun.dev/agentrun/internal/manager/notify"
	"agentrun.dev/agentrun/internal/manager/tracing"
)

// addObservers adds what tells the outside about runs: metrics, notifications and traces.
func addObservers(ctx context.Context, mgr manager.Manager, runs *controllers.Runs, options Options) error {
	return errors.Join(
		mgr.Add(&metrics.Census{Cache: runs.Cache, Clock: runs.Clock}),
		mgr.Add(metrics.Room{Store: runs.Store}),
		addNotifier(mgr, runs, options.NotificationsDir),
		addTracer(ctx, mgr, runs, options.TraceContent),
	)
}

// addNotifier adds one even without a folder, to settle what an earlier manager left pending.
func addNotifier(mgr manager.Manager, runs *controllers.Runs, folder string) error {
	receivers := notify.ReadReceivers(folder, mgr.GetLogger().WithName("notifications"))
	runs.Routes = receivers.Routes
	return errors.Join(mgr.Add(receivers), mgr.Add(&notify.Notifier{Receivers: receivers, Cache: runs.Cache, Record: runs.RecordPush}))
}

func addTracer(ctx context.Context, mgr manager.Manager, runs *controllers.Runs, content bool) error {
	log := mgr.GetLogger().WithName("tracing")
	exporter, err := tracing.ExporterFromEnvironment(ctx, log)
	if err != nil {
		return fmt.Errorf("setting up traces: %w", err)
	}
	if exporter == nil {
		return nil
	}
	tracer := tracing.New(tracing.Options{Exporter: exporter, Store: runs.Store, Content: content, Log: log})
	runs.Trace = tracer.Observe
	return mgr.Add(tracer)
}
