package metrics

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/display"
	"agentrun.dev/agentrun/internal/manager/runcache"
)

var (
	runs = registered.NewGaugeVec(prometheus.GaugeOpts{
		Name: "agentrun_runs", Help: "Runs by phase. Only the leader reports it.",
	}, []string{"phase"})
	heldUp = registered.NewGauge(prometheus.GaugeOpts{
		Name: "agentrun_runs_held_up", Help: "Runs that cannot start or go on until a fault is mended.",
	})
	wakes = registered.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "agentrun_wake_latency_seconds",
		Help:    "From a resume being stored until the worker's taking it up is, by whether the worker was running or had to start.",
		Buckets: []float64{.005, .01, .025, .05, .1, .25, .5, 1, 2.5, 5, 15, 60, 300},
	}, []string{"worker"})
)

// Census follows all runs, for what no single write can tell. A manager starts it
// only while it is the leader, so a sum over replicas counts each run once.
type Census struct {
	Cache *runcache.Cache
	Clock clock.PassiveClock

	mu sync.Mutex
	// waking holds the resumes that no worker has taken up yet. Status has only whole seconds.
	waking map[types.UID]wake
}

type wake struct {
	since  time.Time
	worker string
}

// Start counts until ctx ends.
func (c *Census) Start(ctx context.Context) error {
	c.waking = map[types.UID]wake{}
	known, err := c.Cache.Listen(ctx, func(before, after *v1.AgentRun) {
		if ctx.Err() == nil {
			count(before, -1)
			count(after, 1)
			c.timeWake(before, after)
		}
	})
	for phase := range display.Looks {
		runs.WithLabelValues(string(phase))
	}
	wakes.WithLabelValues("running")
	wakes.WithLabelValues("new")
	for _, run := range known {
		count(run, 1)
	}
	<-ctx.Done()
	runs.Reset()
	heldUp.Set(0)
	return err
}

func count(run *v1.AgentRun, by float64) {
	if run == nil {
		return
	}
	runs.WithLabelValues(string(display.Phase(run))).Add(by)
	if run.Status.Obstacle != nil {
		heldUp.Add(by)
	}
}

func (c *Census) timeWake(before, after *v1.AgentRun) {
	uid := cmp.Or(after, before).UID
	c.mu.Lock()
	defer c.mu.Unlock()
	if before != nil && after != nil && resumed(&before.Status, &after.Status) && after.Status.Turn.State == v1.TurnDue {
		worker := "new"
		if execution := after.Status.Execution; execution != nil && execution.State == v1.ExecutionRunning {
			worker = "running"
		}
		c.waking[uid] = wake{c.Clock.Now(), worker}
		return
	}
	woken, timed := c.waking[uid]
	if !timed || after != nil && after.Status.Turn != nil && after.Status.Turn.State == v1.TurnDue {
		return
	}
	delete(c.waking, uid)
	if after != nil && after.Status.Turn != nil && after.Status.Turn.State == v1.TurnTaken {
		wakes.WithLabelValues(woken.worker).Observe(c.Clock.Since(woken.since).Seconds())
	}
}
