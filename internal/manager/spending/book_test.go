package spending_test

import (
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	_ "gocloud.dev/blob/memblob"
	"k8s.io/apimachinery/pkg/types"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/spending"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
	"agentrun.dev/agentrun/test/expect"
)

var noon = time.Date(2027, 3, 2, 12, 0, 0, 0, time.UTC)

func newStore(t *testing.T) *store.Store {
	bucket, err := store.OpenBucket(t.Context(), "mem://")
	expect.NoError(t, err)
	return store.New(bucket, "cluster", store.Limits{})
}

func record(day string, tokens int64, cost *int64) *pb.UsageRecord {
	return &pb.UsageRecord{Day: day, Spending: &pb.Spending{ModelCalls: 1, InputTokens: tokens, CostNanos: cost}}
}

func report(t *testing.T, book *spending.Book, since string, by ...string) (lines []string) {
	t.Helper()
	query, err := spending.ParseQuery(&pb.GetUsageRequest{Since: since, By: by})
	expect.NoError(t, err)
	namespaces, err := book.Namespaces(t.Context())
	expect.NoError(t, err)
	response, err := book.Report(t.Context(), namespaces, query)
	expect.NoError(t, err)
	for _, row := range append(response.GetRows(), response.GetTotal()) {
		lines = append(lines, fmt.Sprintf("%q runs=%d tokens=%d cost=%s unpriced=%d",
			row.GetKeys(), row.GetRuns(), row.GetSpending().GetInputTokens(), agentrun.AmountOf(row.GetSpending().CostNanos), row.GetUnpricedRuns()))
	}
	return lines
}

func TestAReportGroupsTheDaysSinceTheFirst(t *testing.T) {
	book := spending.NewBook(newStore(t))
	add := func(namespace, run, team string, record *pb.UsageRecord) {
		record.Labels = map[string]string{"team": team}
		book.Add(store.Owner{Namespace: namespace, UID: types.UID(run)}, record)
	}
	add("a", "1", "web", record("2027-02-27", 1000, new(int64(1e9))))
	add("a", "1", "web", record("2027-02-28", 10, new(int64(1e8))))
	add("a", "1", "web", record("2027-03-01", 20, new(int64(2e8))))
	add("b", "2", "web", record("2027-03-01", 5, nil))
	add("b", "3", "", record("2027-03-02", 7, nil))

	expect.Equal(t, "by label", report(t, book, "2027-02-28", "label:team"), []string{
		`[""] runs=1 tokens=7 cost= unpriced=1`,
		`["web"] runs=2 tokens=35 cost=0.30 unpriced=1`,
		`[] runs=3 tokens=42 cost=0.30 unpriced=2`,
	})
	expect.Equal(t, "by namespace and day", report(t, book, "2027-03-02", "namespace", "day"), []string{
		`["b" "2027-03-02"] runs=1 tokens=7 cost= unpriced=1`,
		`[] runs=1 tokens=7 cost= unpriced=1`,
	})
}

func TestABadQueryIsRefusedWithItsCause(t *testing.T) {
	for cause, request := range map[string]*pb.GetUsageRequest{
		"must be a date":   {Since: "7d"},
		`not by "team"`:    {Since: "2027-01-01", By: []string{"team"}},
		"no label's key":   {Since: "2027-01-01", By: []string{"label:"}},
		"is not recorded":  {Since: "2027-01-01", By: []string{"label:app.kubernetes.io/instance"}},
		"at most 4 things": {Since: "2027-01-01", By: []string{"day", "day", "day", "day", "day"}},
	} {
		_, err := spending.ParseQuery(request)
		expect.Text(t, "the error", fmt.Sprint(err), cause)
	}
}

// Replicas store totals repeatedly and out of order, join batches and restart.
func TestEveryReplicaCountsEachTokenOnceInFewBatches(t *testing.T) {
	random, shared := rand.New(rand.NewPCG(1, 2)), newStore(t)
	books := []*spending.Book{spending.NewBook(shared), spending.NewBook(shared), spending.NewBook(shared)}
	days := []string{"2027-02-28", "2027-03-01", "2027-03-02"}
	totals := map[string]int64{}
	var want agentrun.SpentNow
	for step := range 600 {
		i, run, day := random.IntN(len(books)), fmt.Sprint(random.IntN(40)), days[random.IntN(len(days))]
		// A growth below zero is a record that comes late.
		growth := random.Int64N(100) - 20
		tokens := max(totals[run+day]+growth, 0)
		totals[run+day] = max(totals[run+day], tokens)
		if day >= "2027-03" {
			want.Month.Tokens += max(growth, 0)
		}
		if day == agentrun.Day(noon) {
			want.Day.Tokens += max(growth, 0)
		}
		books[i].Add(store.Owner{Namespace: "a", UID: types.UID(run)}, record(day, tokens, nil))
		expect.NoError(t, books[i].Tidy(t.Context()))
		if step%97 == 0 {
			books[i] = spending.NewBook(shared)
		}
		got, err := books[random.IntN(len(books))].Spent(t.Context(), "a", noon)
		expect.NoError(t, err)
		expect.Equal(t, fmt.Sprint("what is spent at step ", step), got, want)
	}
	expect.Text(t, "the report", report(t, spending.NewBook(shared), "2027-03-01")[1], fmt.Sprintf("tokens=%d ", want.Month.Tokens))
	batches, err := shared.UsageBatches(t.Context(), store.UsageMonth{Namespace: "a", Month: "2027-03"})
	if err != nil || len(batches) > 40 {
		t.Fatalf("the month has %d batches (%v)", len(batches), err)
	}
}
