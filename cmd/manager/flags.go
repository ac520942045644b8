package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"log/slog"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"
	"k8s.io/component-base/featuregate"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/operator"
	"agentrun.dev/agentrun/internal/system/version"
)

func parseFlags(level *slog.LevelVar) (operator.Options, error) {
	gates := featuregate.NewFeatureGate()
	options := operator.Options{Namespace: cmp.Or(os.Getenv("POD_NAMESPACE"), "agentrun-system"), Gates: gates}
	if err := gates.Add(operator.Features); err != nil {
		return options, err
	}

	flag.StringVar(&options.WorkerImage, "worker-image", "", "The default image of workers. Required.")
	flag.StringVar(&options.StoreURL, "store-url", "file:///var/lib/agentrun", "Where transcripts and checkpoints go: a file://, s3://, gs:// or azblob:// URL.")
	flag.StringVar(&options.StoreFolder, "store-folder", "", "The folder of the store to use, if it is that of an earlier cluster whose managers have stopped. The default is the UID of kube-system.")
	flag.StringVar(&options.GatewayURL, "gateway-url", "https://agentrun-gateway."+options.Namespace+".svc", "Where workers reach the gateway.")
	flag.StringVar(&options.GatewayAddress, "gateway-bind-address", ":8443", "Where the gateway listens.")
	flag.StringVar(&options.MetricsAddress, "metrics-bind-address", ":8080", "Where metrics are served. 0 turns them off.")
	flag.StringVar(&options.HealthAddress, "health-probe-bind-address", ":8081", "Where /healthz and /readyz are served.")
	flag.StringVar(&options.ProfileAddress, "pprof-bind-address", "", "Where Go's profiles are served, such as localhost:6060. By default they are not.")
	flag.StringVar(&options.NotificationsDir, "notifications-dir", "", "The folder with receivers.yaml, which says who gets notifications.")
	flag.BoolVar(&options.TraceContent, "trace-content", false, "Put prompts, answers and tools' arguments and results into traces.")
	flag.BoolVar(&options.LeaderElect, "leader-elect", false, "Reconcile only while this replica is the leader.")
	flag.TextVar(level, "log-level", level, "DEBUG, INFO, WARN or ERROR.")
	flag.Func("feature-gates", "NAME=BOOL pairs, with commas between. WaitForEventsPhase is on by default.", gates.Set)
	flag.Func("namespaces", "The namespaces to serve, with commas between. The default is all.", func(list string) error {
		options.WatchNamespaces = splitList(list)
		return nil
	})
	flag.Func("ceilings", "LIMIT=N pairs that bind every run, with commas between, such as maxTreeRuns=100.", func(list string) error {
		return parseCeilings(list, &options.Ceilings)
	})
	workspace := sizeFlag("max-workspace-size", "2Gi", "The most that one checkpoint may hold.")
	transcript := sizeFlag("max-transcript-size", "512Mi", "The most that one run's transcript may hold.")
	treeFiles := sizeFlag("max-tree-files-size", "8Gi", "The most that all checkpoints of one tree may hold.")
	namespace := sizeFlag("max-namespace-size", "0", "The most that all runs of one namespace may store. With 0, only the size of a volume bounds it.")
	upload := sizeFlag("max-upload-size", "256Mi", "The most that one handoff may upload.")
	readSite, readNetwork := siteFlags(), networkFlags()
	flag.BoolFunc("version", "Print the version, and exit.", printVersion)
	flag.Parse()

	options.BlockedAddresses = readNetwork()
	options.MaxWorkspaceBytes, options.MaxUploadBytes = workspace.Value(), upload.Value()
	options.StoreLimits.Transcript, options.StoreLimits.TreeFiles = transcript.Value(), treeFiles.Value()
	if options.StoreLimits.Namespace = namespace.Value(); namespace.Sign() < 0 {
		return options, errors.New("--max-namespace-size cannot be negative")
	}
	if min(workspace.Value(), transcript.Value(), treeFiles.Value()) <= 0 {
		return options, errors.New("--max-workspace-size, --max-transcript-size and --max-tree-files-size must be more than 0")
	}
	if gateway, err := url.Parse(options.GatewayURL); err != nil || gateway.Scheme != "https" || gateway.Hostname() == "" {
		return options, fmt.Errorf("--gateway-url must be an https URL, not %q", options.GatewayURL)
	}
	if flag.NArg() > 0 {
		// Every flag after it would be ignored.
		return options, fmt.Errorf("unexpected argument %q: write flags as --name=value", flag.Arg(0))
	}
	if options.WorkerImage == "" {
		return options, errors.New("--worker-image is required")
	}
	var err error
	options.Site, err = readSite()
	return options, err
}

func printVersion(string) error {
	fmt.Print(version.Line("manager"))
	os.Exit(0)
	return nil
}

func sizeFlag(name, fallback, usage string) *resource.QuantityValue {
	size := &resource.QuantityValue{Quantity: resource.MustParse(fallback)}
	flag.Var(size, name, usage)
	return size
}

func splitList(list string) []string {
	return strings.Fields(strings.ReplaceAll(list, ",", " "))
}

// mayBeZero are the limits that a run can do without.
var mayBeZero = []agentrun.Limit{agentrun.MaxDepth, agentrun.MaxChildren, agentrun.MaxRestarts, agentrun.MaxMessages}

func parseCeilings(list string, ceilings *v1.Limits) error {
	for _, pair := range splitList(list) {
		name, text, _ := strings.Cut(pair, "=")
		limit, err := agentrun.ParseLimit(name)
		if err != nil {
			return err
		}
		value, err := strconv.ParseInt(text, 10, 64)
		if err != nil {
			return fmt.Errorf("%s needs a whole number, not %q", name, text)
		}
		if value < 0 || value == 0 && !slices.Contains(mayBeZero, limit) {
			return fmt.Errorf("%s=%d would let nothing run", name, value)
		}
		*limit.In(ceilings) = &value
	}
	return nil
}
