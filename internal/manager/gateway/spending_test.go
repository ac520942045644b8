package gateway_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	v1 "agentrun.dev/agentrun/api/v1"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/memcluster"
)

const tokensPerCall = 100

// startWithModel starts a built-in agent.
func (b *bench) startWithModel(name string) *worker {
	b.must(b.Create(b.t.Context(), &v1.AgentRun{
		ObjectMeta: metav1.ObjectMeta{Namespace: memcluster.Namespace, Name: name},
		Spec:       v1.AgentRunSpec{Prompt: "go", Settings: v1.Settings{Model: &v1.Model{Provider: v1.ProviderAnthropic, Name: "m"}}},
	}))
	return b.boot(name)
}

func budgeted(t *testing.T, tokens int64) *bench {
	b := newBench(t, memcluster.New(t))
	b.must(b.Create(t.Context(), &v1.AgentBudget{
		ObjectMeta: metav1.ObjectMeta{Namespace: memcluster.Namespace, Name: "daily"},
		Spec:       v1.AgentBudgetSpec{Period: v1.PeriodDay, MaxTokens: &tokens},
	}))
	return b
}

func usageAfter(calls int64) *pb.Usage {
	return &pb.Usage{ModelCalls: calls, InputTokens: new(calls * tokensPerCall)}
}

func (w *worker) ask(calls int64) *pb.TurnEnded_OverBudget {
	w.b.t.Helper()
	response, err := call(w.b, w.AskBudget, &pb.AskBudgetRequest{Usage: usageAfter(calls)})
	w.b.must(err)
	return response.GetRefusal()
}

func TestABudgetOvershootsByOneCallPerRunAcrossReplicasAndRestartsWithoutAnAPIWrite(t *testing.T) {
	const runs, allowedCalls = 4, 30
	b, random := budgeted(t, allowedCalls*tokensPerCall), rand.New(rand.NewPCG(3, 4))
	var workers []*worker
	for i := range runs {
		workers = append(workers, b.startWithModel(fmt.Sprint("r", i)))
	}
	replicas, version := []*bench{newBench(t, b.Cluster), newBench(t, b.Cluster)}, b.Version()
	calls, refused, total := make([]int64, runs), map[int]bool{}, 0
	for len(refused) < runs && total <= allowedCalls+runs {
		i, at := random.IntN(runs), random.IntN(len(replicas))
		if random.IntN(10) == 0 {
			replicas[at] = newBench(t, b.Cluster)
		}
		if replicas[at].caller(workers[i].headers).ask(calls[i]) != nil {
			refused[i] = true
			continue
		}
		calls[i]++
		total++
	}
	b.require(allowedCalls <= total && total <= allowedCalls+runs, total)
	b.require(b.Version() == version, "an API write")
}

func TestARunThatABudgetHoldsGoesOnWhenTheDayTurns(t *testing.T) {
	b := budgeted(t, tokensPerCall)
	w := b.startWithModel("p")
	b.require(w.ask(0) == nil, "a refusal of the first call")
	refusal := w.ask(1)
	w.report(&pb.ReportRequest{Progress: &pb.Progress{Usage: usageAfter(1)}, Event: &pb.ReportRequest_TurnEnded{TurnEnded: &pb.TurnEnded{
		Number: 1, Outcome: &pb.TurnEnded_OverBudget_{OverBudget: refusal},
	}}})
	b.manager.Settle()
	b.require(b.Run("p").Status.Reason == v1.ReasonBudgetSpent, b.Run("p").Status)

	b.Clock.Step(12 * time.Hour)
	b.manager.Settle()
	b.require(b.Run("p").Status.Phase == v1.PhaseInProgress, b.Run("p").Status)
	b.require(w.ask(1) == nil, "a refusal of the new day's first call")
	b.require(w.ask(2) != nil, "no refusal of its second")
}

func TestWhatADeletedRunSpentStillCounts(t *testing.T) {
	b := budgeted(t, tokensPerCall)
	b.startWithModel("p").report(&pb.ReportRequest{Progress: &pb.Progress{Usage: usageAfter(1)}})
	b.must(b.Delete(t.Context(), b.Run("p")))
	b.require(newBench(t, b.Cluster).startWithModel("q").ask(0) != nil, "no refusal")
}
