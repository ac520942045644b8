// Command bench measures the operator beside Kubernetes' own floor, in one run on
// the throw-away cluster. Its arguments pick lines by name.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"k8s.io/klog/v2"
	"sigs.k8s.io/controller-runtime/pkg/log"
)

// lineTimeout bounds every load.
const lineTimeout = 40 * time.Minute

// line is one measurement, in a namespace of its own.
type line struct {
	name    string
	measure func(context.Context, *bench) ([]row, error)
}

var lines = []line{
	{"wake", measureWake},
	{"wake-bucket", measureWakeOnBucket},
	{"finish", measureFinish},
	{"start", measureStart},
	{"start-image", measureStartWithImage},
	{"warm", measureWarmStart},
	{"warm-repository", measureWarmStartWithRepository},
	{"tool", measureToolCall},
	{"hibernated", measureHibernatedWake},
	{"fan-out", measureFanOut},
	{"writes", measureWrites},
	{"waiting", measureWaitingWorker},
	{"forge-wake", measureForgeWake},
	{"forge-idle", measureIdlePullRequests},
	{"acp-turn", measureACPTurn},
	{"acp-wait", measureACPWait},
	{"checkpoint", measureCheckpoint},
	{"rewrite", measureRewrite},
	{"restores", measureRestores},
	{"prepare", generatedProject.measureStarts},
	{"prepare-large", largeGeneratedProject.measureStarts},
	{"prepare-npm", npmProject.measureStarts},
	{"prepare-npm-large", largeNPMProject.measureStarts},
	{"prepare-trees", npmProject.measureTrees},
	{"prepare-clone", measureSharedClone},
	{"git", measureGit},
	{"append", measureAppend},
	{"list", measureListing},
	{"view", measureViewing},
	{"usage", measureUsage},
	{"ui-list", measureDashboardList},
	{"ui-transcript", measureDashboardTranscript},
	{"ui-phase", measureDashboardPhase},
	{"handoff", measureHandoff},
	{"replace", measureReplacement},
	{"failover", measureFailover},
	{"trees", simulated(measureTrees)},
	{"messages", simulated(measureManyMessages)},
	{"hibernated-fleet", simulated(measureHibernatedFleet)},
	{"burst", simulated(measureBurst)},
	{"waiting-fleet", simulated(measureWaitingFleet)},
	{"soak", simulated(measureSoak)},
}

func main() {
	log.SetLogger(klog.Background())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	flag.Parse()
	err := run(ctx, flag.Args())
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, names []string) error {
	chosen, err := choose(names)
	if err != nil {
		return err
	}
	var rows []row
	var failures []error
	for _, line := range chosen {
		fmt.Fprintf(os.Stderr, "measuring %s\n", line.name)
		measured, err := measure(ctx, line)
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", line.name, err))
		}
		for _, row := range measured {
			row.line = line.name
			rows = append(rows, row)
		}
	}
	return errors.Join(append(failures, printTable(os.Stdout, rows))...)
}

func choose(names []string) ([]line, error) {
	if len(names) == 0 {
		return lines, nil
	}
	var known []string
	for _, line := range lines {
		known = append(known, line.name)
	}
	var chosen []line
	for _, name := range names {
		i := slices.Index(known, name)
		if i < 0 {
			return nil, fmt.Errorf("no line is named %q: the lines are %v", name, known)
		}
		chosen = append(chosen, lines[i])
	}
	return chosen, nil
}

func measure(ctx context.Context, line line) (rows []row, err error) {
	ctx, cancel := context.WithTimeout(ctx, lineTimeout)
	defer cancel()
	b, err := newBench(ctx)
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, b.close(context.WithoutCancel(ctx))) }()
	rows, err = line.measure(ctx, b)
	// A whole run takes over an hour, so each line shows as it ends.
	return rows, errors.Join(err, printTable(os.Stderr, rows))
}
