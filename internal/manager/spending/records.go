package spending

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/util/sets"

	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	parallelReads = 8
	// maxListings bounds how often a reader starts over because batches were joined under it.
	maxListings = 8
)

var errUnsettled = errors.New("the usage records keep changing")

// runDay is what a record is about.
type runDay struct{ run, day string }

func runDayOf(record *pb.UsageRecord) runDay { return runDay{record.GetRunUid(), record.GetDay()} }

// progress orders the records of one run and day, whose counts only grow.
type progress struct {
	calls, tokens, cached int64
	// cost is -1 without a price.
	cost int64
}

func progressOf(record *pb.UsageRecord) progress {
	spent := record.GetSpending()
	p := progress{calls: spent.GetModelCalls(), tokens: spent.GetInputTokens() + spent.GetOutputTokens(), cached: spent.GetCacheReadTokens(), cost: -1}
	if spent != nil && spent.CostNanos != nil {
		p.cost = spent.GetCostNanos()
	}
	return p
}

func (p progress) after(other progress) bool {
	return cmp.Or(cmp.Compare(p.calls, other.calls), cmp.Compare(p.tokens, other.tokens), cmp.Compare(p.cached, other.cached), cmp.Compare(p.cost, other.cost)) > 0
}

// latest holds the latest record of each run and day. Adding one twice, or out of order, changes nothing.
type latest map[runDay]*pb.UsageRecord

func (l latest) add(records ...*pb.UsageRecord) {
	for _, record := range records {
		if known := l[runDayOf(record)]; known == nil || progressOf(record).after(progressOf(known)) {
			l[runDayOf(record)] = record
		}
	}
}

func (l latest) records() []*pb.UsageRecord { return slices.Collect(maps.Values(l)) }

// readBatches passes each batch's records to take, one call at a time. It reports whether all batches still existed.
func readBatches(ctx context.Context, from *store.Store, month store.UsageMonth, names []string, take func(...*pb.UsageRecord)) (whole bool, err error) {
	var mu sync.Mutex
	var reads errgroup.Group
	reads.SetLimit(parallelReads)
	whole = true
	for _, name := range names {
		reads.Go(func() error {
			records, removed, err := from.ReadUsage(ctx, month, name)
			mu.Lock()
			defer mu.Unlock()
			whole = whole && !removed
			take(records...)
			return err
		})
	}
	err = reads.Wait()
	return whole, err
}

// readNew passes take the records of a month's batches that are not in seen, and returns the names to
// pass as seen next time. A batch is removed only once a joined one holds its records, so a reader
// that finds one gone lists again.
func readNew(ctx context.Context, from *store.Store, month store.UsageMonth, seen sets.Set[string], take func(...*pb.UsageRecord)) (sets.Set[string], error) {
	for range maxListings {
		batches, err := from.UsageBatches(ctx, month)
		if err != nil {
			return seen, err
		}
		listed := sets.New[string]()
		for _, batch := range batches {
			listed.Insert(batch.Name)
		}
		whole, err := readBatches(ctx, from, month, listed.Difference(seen).UnsortedList(), take)
		if err != nil {
			return seen, err
		}
		if seen = listed; whole {
			return seen, nil
		}
	}
	return seen, errUnsettled
}

// maxBatches is how many batches a month may have before some are joined.
const maxBatches = 16

// join makes one batch of a month's smallest, if there are too many. It takes in a larger one only once the
// others add up to half of it, so a record is rewritten only a few times. Replicas may do this at the same time.
func join(ctx context.Context, in *store.Store, month store.UsageMonth) error {
	batches, err := in.UsageBatches(ctx, month)
	if err != nil || len(batches) <= maxBatches {
		return err
	}
	slices.SortFunc(batches, func(a, b store.Item) int { return cmp.Compare(a.Size, b.Size) })
	var names []string
	var size int64
	for i, batch := range batches {
		if len(batches)-i < maxBatches/2 && batch.Size > 2*size {
			break
		}
		names, size = append(names, batch.Name), size+batch.Size
	}
	joined := latest{}
	if whole, err := readBatches(ctx, in, month, names, joined.add); !whole || err != nil {
		return err
	}
	if _, err := in.AddUsage(ctx, month, joined.records()); err != nil {
		return err
	}
	var removals errgroup.Group
	removals.SetLimit(parallelReads)
	for _, name := range names {
		removals.Go(func() error { return in.RemoveUsage(ctx, month, name) })
	}
	return removals.Wait()
}
