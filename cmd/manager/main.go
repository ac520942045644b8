// Command manager runs the agentrun operator.
package main

import (
	"fmt"
	"log/slog"
	"os"
	"runtime"

	"github.com/go-logr/logr"
	_ "gocloud.dev/blob/azureblob"
	_ "gocloud.dev/blob/gcsblob"
	_ "gocloud.dev/blob/s3blob"
	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/client/config"
	"sigs.k8s.io/controller-runtime/pkg/log"
	"sigs.k8s.io/controller-runtime/pkg/manager/signals"

	"agentrun.dev/agentrun/internal/manager/metrics"
	"agentrun.dev/agentrun/internal/manager/operator"
	"agentrun.dev/agentrun/internal/manager/store"
	"agentrun.dev/agentrun/internal/system/memory"
	"agentrun.dev/agentrun/internal/system/version"
)

func main() {
	var level slog.LevelVar
	logger := logr.FromSlogHandler(slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: &level}))
	log.SetLogger(logger)
	klog.SetLogger(logger)
	if err := run(&level); err != nil {
		logger.Error(err, "The manager has stopped")
		os.Exit(1)
	}
}

func run(level *slog.LevelVar) error {
	options, err := parseFlags(level)
	if err != nil {
		return err
	}
	log.Log.Info("Starting", "version", version.Number())
	if err := adopt(options.Site); err != nil {
		return err
	}
	restConfig, err := config.GetConfig()
	if err != nil {
		return err
	}
	ctx := signals.SetupSignalHandler()
	if options.ProfileAddress == "" {
		// Sampling keeps tables that nobody could read.
		runtime.MemProfileRate = 0
	}
	memory.LeaveHeadroom()
	options.RunsRead = memory.PaceCollection
	go memory.ReleaseWhenQuiet(ctx)
	if options.Bucket, err = store.OpenBucket(ctx, options.StoreURL); err != nil {
		return fmt.Errorf("--store-url: %w", err)
	}
	options.Bucket = metrics.CountErrors(options.Bucket)
	return operator.Run(ctx, restConfig, options)
}
