package spending

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/validation"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const maxGroupings = 4

// Query is a question about usage that has been checked.
type Query struct {
	since string
	by    []func(namespace string, record *pb.UsageRecord) string
}

// ParseQuery checks all of a request but its namespace. Its errors are for the caller.
func ParseQuery(request *pb.GetUsageRequest) (Query, error) {
	query := Query{since: request.GetSince()}
	if _, err := time.Parse(time.DateOnly, query.since); err != nil {
		return query, fmt.Errorf("the first day must be a date such as 2027-01-31, not %q", query.since)
	}
	if len(request.GetBy()) > maxGroupings {
		return query, fmt.Errorf("usage can be grouped by at most %d things", maxGroupings)
	}
	for _, name := range request.GetBy() {
		key, err := grouping(name)
		if err != nil {
			return query, err
		}
		query.by = append(query.by, key)
	}
	return query, nil
}

func grouping(name string) (func(namespace string, record *pb.UsageRecord) string, error) {
	switch name {
	case "namespace":
		return func(namespace string, _ *pb.UsageRecord) string { return namespace }, nil
	case "user":
		return func(_ string, record *pb.UsageRecord) string { return record.GetUser() }, nil
	case "model":
		return func(_ string, record *pb.UsageRecord) string { return record.GetModel() }, nil
	case "day":
		return func(_ string, record *pb.UsageRecord) string { return record.GetDay() }, nil
	}
	label, ok := strings.CutPrefix(name, "label:")
	if !ok {
		return nil, fmt.Errorf("usage can be grouped by namespace, user, model, day or label:KEY, not by %q", name)
	}
	if faults := validation.IsQualifiedName(label); len(faults) > 0 {
		return nil, fmt.Errorf("%q is no label's key: %s", label, faults[0])
	}
	if len(agentrun.SharedLabels(map[string]string{label: ""})) == 0 {
		return nil, fmt.Errorf("the label %s is not recorded, since it marks what a deployment tool owns", label)
	}
	return func(_ string, record *pb.UsageRecord) string { return record.GetLabels()[label] }, nil
}

// Namespaces lists those that have records.
func (b *Book) Namespaces(ctx context.Context) ([]string, error) {
	if err := b.flushAll(ctx); err != nil {
		return nil, err
	}
	return b.store.UsageNamespaces(ctx)
}

// Report sums up the records of some namespaces.
func (b *Book) Report(ctx context.Context, namespaces []string, query Query) (*pb.GetUsageResponse, error) {
	var mu sync.Mutex
	rows, total := map[string]*row{}, newRow(nil)
	reads, ctx := errgroup.WithContext(ctx)
	reads.SetLimit(parallelReads)
	for _, namespace := range namespaces {
		reads.Go(func() error {
			records, err := b.recordsSince(ctx, namespace, query.since)
			mu.Lock()
			defer mu.Unlock()
			keys := make([]string, len(query.by))
			for _, record := range records {
				for i, key := range query.by {
					keys[i] = key(namespace, record)
				}
				// No key holds a NUL, and it sorts first.
				id := strings.Join(keys, "\x00")
				if rows[id] == nil {
					rows[id] = newRow(slices.Clone(keys))
				}
				rows[id].add(record)
				total.add(record)
			}
			return err
		})
	}
	if err := reads.Wait(); err != nil {
		return nil, err
	}
	response := &pb.GetUsageResponse{Total: total.GetUsageResponse_Row}
	for _, id := range slices.Sorted(maps.Keys(rows)) {
		response.Rows = append(response.Rows, rows[id].GetUsageResponse_Row)
	}
	return response, nil
}

func (b *Book) recordsSince(ctx context.Context, namespace, since string) (latest, error) {
	flushErr := b.Flush(ctx, namespace)
	months, err := b.store.UsageMonths(ctx, namespace)
	if err := errors.Join(flushErr, err); err != nil {
		return nil, err
	}
	records := latest{}
	take := func(batch ...*pb.UsageRecord) {
		records.add(slices.DeleteFunc(batch, func(record *pb.UsageRecord) bool { return record.GetDay() < since })...)
	}
	for _, name := range months {
		if name < monthOf(since) {
			continue
		}
		month := store.UsageMonth{Namespace: namespace, Month: name}
		seen, err := readNew(ctx, b.store, month, nil, take)
		if err == nil {
			// A listing that a join overlaps can miss both the old batches and the new one.
			_, err = readNew(ctx, b.store, month, seen, take)
		}
		if err != nil {
			return nil, err
		}
	}
	return records, nil
}

// row is a line of a report in the making.
type row struct {
	*pb.GetUsageResponse_Row
	// unpriced holds each run of the row, and whether it has been counted as one without a price.
	unpriced map[string]bool
}

func newRow(keys []string) *row {
	return &row{&pb.GetUsageResponse_Row{Keys: keys, Spending: &pb.Spending{}}, map[string]bool{}}
}

func (r *row) add(record *pb.UsageRecord) {
	sum, spent := r.Spending, record.GetSpending()
	sum.ModelCalls += spent.GetModelCalls()
	sum.InputTokens += spent.GetInputTokens()
	sum.OutputTokens += spent.GetOutputTokens()
	sum.CacheReadTokens += spent.GetCacheReadTokens()
	priced, counted := progressOf(record).cost >= 0, r.unpriced[record.GetRunUid()]
	if priced {
		sum.CostNanos = new(min(sum.GetCostNanos()+spent.GetCostNanos(), agentrun.MaxNanos))
	} else if !counted {
		r.UnpricedRuns++
	}
	r.unpriced[record.GetRunUid()] = counted || !priced
	r.Runs = int64(len(r.unpriced))
}
