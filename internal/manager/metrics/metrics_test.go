package metrics

import (
	"context"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/utils/clock"
	"sigs.k8s.io/controller-runtime/pkg/metrics"

	v1 "agentrun.dev/agentrun/api/v1"
	"agentrun.dev/agentrun/internal/manager/runcache"
	"agentrun.dev/agentrun/internal/manager/store"
)

// values has each series under its name and its labels' values. A histogram's is its sum.
func values(t *testing.T) map[string]float64 {
	families, err := metrics.Registry.Gather()
	if err != nil {
		t.Fatal(err)
	}
	all := map[string]float64{}
	for _, family := range families {
		for _, series := range family.GetMetric() {
			name, ours := strings.CutPrefix(family.GetName(), "agentrun_")
			for _, label := range series.GetLabel() {
				name += " " + label.GetValue()
			}
			if ours {
				all[name] = series.GetCounter().GetValue() + series.GetGauge().GetValue() + series.GetHistogram().GetSampleSum()
			}
		}
	}
	return all
}

type changes = map[string]float64

func expect(t *testing.T, want changes, action func()) {
	t.Helper()
	before := values(t)
	action()
	got := changes{}
	for name, value := range values(t) {
		if value != before[name] {
			got[name] = value - before[name]
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

type status = v1.AgentRunStatus

func inTurn(number int32, state v1.TurnState) status {
	return status{
		Phase: v1.PhaseInProgress, Turn: &v1.Turn{Number: number, State: state}, LastResume: &v1.Resume{Cause: v1.CauseWatchdog},
		Execution: &v1.Execution{Number: 1, State: v1.ExecutionRunning},
	}
}

func edited(s status, edit func(*status)) status {
	edit(&s)
	return s
}

func TestAWriteCountsWhatItDid(t *testing.T) {
	now, working := time.Now(), inTurn(1, v1.TurnTaken)
	waiting := edited(inTurn(1, v1.TurnEnded), func(s *status) {
		s.Phase, s.Wait = v1.PhaseWaitingForEvents, &v1.Wait{Since: metav1.NewTime(now.Add(-time.Minute))}
	})
	succeeded := func(reason string) status {
		return edited(working, func(s *status) { s.Phase, s.Reason = v1.PhaseSuccess, reason })
	}
	used := func(calls, output int64) status {
		return edited(working, func(s *status) { s.Usage = v1.Usage{ModelCalls: calls, OutputTokens: &output} })
	}
	for name, write := range map[string]struct {
		before, after status
		want          changes
	}{
		"a first turn is no resume":            {status{}, working, nil},
		"a wait is no ending":                  {working, waiting, nil},
		"nor is a yield recorded as Success":   {working, succeeded(v1.ReasonYielded), nil},
		"nor a run with nothing to say":        {status{}, succeeded(v1.ReasonNoInitialTurn), nil},
		"an ending counts":                     {working, succeeded(""), changes{"endings_total Success": 1}},
		"but only once":                        {succeeded(""), succeeded(""), nil},
		"a resume has a cause and ends a wait": {waiting, inTurn(2, v1.TurnDue), changes{"resumes_total Watchdog": 1, "wait_duration_seconds": 60}},
		"usage counts by what it grew":         {used(1, 10), used(3, 25), changes{"model_calls_total": 2, "tokens_total output": 15}},
		"a worker that is replaced was lost": {
			working, edited(working, func(s *status) { s.Execution = &v1.Execution{Number: 2, Loss: "evicted"} }), changes{"workers_lost_total": 1},
		},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, write.want, func() { CountWrite(&v1.AgentRun{Status: write.before}, &v1.AgentRun{Status: write.after}, now) })
		})
	}
}

func TestTheLeaderCountsRunsAndTimesWakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		cache, version := runcache.New(), ""
		set := func(s status) {
			version += "1"
			cache.Set(&v1.AgentRun{ObjectMeta: metav1.ObjectMeta{Name: "a", ResourceVersion: version}, Status: s})
		}
		set(status{Obstacle: &v1.Obstacle{}})
		ctx, stop := context.WithCancel(t.Context())
		expect(t, changes{"runs Pending": 1, "runs_held_up": 1}, func() {
			go func() { _ = (&Census{Cache: cache, Clock: clock.RealClock{}}).Start(ctx) }()
			synctest.Wait()
		})
		expect(t, changes{"runs Pending": -1, "runs_held_up": -1, "runs InProgress": 1}, func() { set(inTurn(1, v1.TurnTaken)) })
		expect(t, changes{"wake_latency_seconds running": 0.25}, func() {
			set(inTurn(2, v1.TurnDue))
			time.Sleep(250 * time.Millisecond)
			set(inTurn(2, v1.TurnTaken))
			set(inTurn(2, v1.TurnTaken))
		})
		expect(t, changes{"runs InProgress": -1}, func() { cache.Delete(types.NamespacedName{Name: "a"}) })
		stop()
		synctest.Wait()
		if _, reported := values(t)["runs Pending"]; reported {
			t.Error("a manager that no longer leads still reports the runs")
		}
	})
}

func TestOnlyTheStoresOwnFailuresCount(t *testing.T) {
	folder := t.TempDir()
	volume, err := store.OpenBucket(t.Context(), "file://"+folder)
	if err != nil {
		t.Fatal(err)
	}
	bucket := CountErrors(volume)
	if err := os.WriteFile(filepath.Join(folder, "file"), nil, fs.ModePerm); err != nil {
		t.Fatal(err)
	}
	expect(t, nil, func() {
		_ = bucket.Create(t.Context(), "file", strings.NewReader(""))
		_, _ = bucket.Open(t.Context(), "missing")
	})
	expect(t, changes{"store_errors_total create": 1, "store_errors_total list": 1}, func() {
		_ = bucket.Create(t.Context(), "file/below", strings.NewReader(""))
		_, _ = bucket.List(t.Context(), "file")
	})
}
