// Package spending records what runs spend on models, in the store, where it outlives
// them and where every replica can count it.
//
// A record holds one run's totals for one day. Only the latest counts, so any replica may
// store one any number of times, and no write needs a lock or an order.
package spending

import (
	"context"
	"errors"
	"maps"
	"slices"
	"sync"
	"time"

	"k8s.io/apimachinery/pkg/util/sets"
	"k8s.io/utils/ptr"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/store"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// flushEvery lets one write serve many runs.
	flushEvery = time.Second
	// lastFlushTimeout bounds how long a manager that is stopping waits for the store.
	lastFlushTimeout = 5 * time.Second
)

// Book is one replica's way to the records. It is safe for concurrent use.
type Book struct {
	store *store.Store

	// mu guards the maps and each account's pending. It is never held across I/O.
	mu       sync.Mutex
	accounts map[string]*account
	// grown counts the batches that this replica has added to a month since it last tried to join them.
	grown map[store.UsageMonth]int
}

// account is one namespace.
type account struct {
	pending latest
	// io is held across the namespace's reads and writes, so a Flush also waits for one that is under way.
	io sync.Mutex
	// tally is nil until a budget has needed it.
	tally *tally
}

// NewBook returns the book that is kept in a store.
func NewBook(in *store.Store) *Book {
	return &Book{store: in, accounts: map[string]*account{}, grown: map[store.UsageMonth]int{}}
}

func monthOf(day string) string { return day[:len("2006-01")] }

func (b *Book) account(namespace string) *account {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.accounts[namespace] == nil {
		b.accounts[namespace] = &account{pending: latest{}}
	}
	return b.accounts[namespace]
}

// Add takes a run's record, which may be nil, and stores it within a second. It does not wait.
func (b *Book) Add(run store.Owner, record *pb.UsageRecord) {
	if record == nil {
		return
	}
	record.RunUid = string(run.UID)
	account := b.account(run.Namespace)
	b.mu.Lock()
	defer b.mu.Unlock()
	account.pending.add(record)
}

// Flush returns once all records that were added for a namespace are stored.
func (b *Book) Flush(ctx context.Context, namespace string) error {
	account := b.account(namespace)
	account.io.Lock()
	defer account.io.Unlock()

	byMonth := map[string][]*pb.UsageRecord{}
	b.mu.Lock()
	for key, record := range account.pending {
		byMonth[monthOf(key.day)] = append(byMonth[monthOf(key.day)], record)
	}
	account.pending = latest{}
	b.mu.Unlock()

	var errs []error
	for name, records := range byMonth {
		month := store.UsageMonth{Namespace: namespace, Month: name}
		if err := b.write(ctx, month, records, account.tally); err != nil {
			errs = append(errs, err)
			b.mu.Lock()
			account.pending.add(records...)
			b.mu.Unlock()
		}
	}
	return errors.Join(errs...)
}

// write leaves out what the tally shows to be stored already.
func (b *Book) write(ctx context.Context, month store.UsageMonth, records []*pb.UsageRecord, counted *tally) error {
	tallied := counted != nil && counted.month == month.Month
	if tallied {
		if records = slices.DeleteFunc(slices.Clone(records), counted.has); len(records) == 0 {
			return nil
		}
	}
	name, err := b.store.AddUsage(ctx, month, records)
	if err != nil {
		return err
	}
	if tallied {
		counted.seen.Insert(name)
		counted.add(records...)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.grown[month]++
	return nil
}

// Spent returns what a namespace has spent: all that was added here, and all that other replicas have stored.
func (b *Book) Spent(ctx context.Context, namespace string, now time.Time) (agentrun.SpentNow, error) {
	if err := b.Flush(ctx, namespace); err != nil {
		return agentrun.SpentNow{}, err
	}
	account, today := b.account(namespace), agentrun.Day(now)
	account.io.Lock()
	defer account.io.Unlock()
	if account.tally == nil || account.tally.month != monthOf(today) {
		account.tally = &tally{month: monthOf(today), seen: sets.New[string](), runs: map[runDay]progress{}, days: map[string]agentrun.Spent{}}
	}
	counted := account.tally
	var err error
	counted.seen, err = readNew(ctx, b.store, store.UsageMonth{Namespace: namespace, Month: counted.month}, counted.seen, counted.add)
	return agentrun.SpentNow{Day: counted.days[today], Month: counted.total}, err
}

// NeedLeaderElection is false, since every replica takes workers' reports.
func (*Book) NeedLeaderElection() bool { return false }

// Start stores what is added, until ctx ends and once more then.
func (b *Book) Start(ctx context.Context) error {
	ticker := time.NewTicker(flushEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			if err := b.Tidy(ctx); err != nil && ctx.Err() == nil {
				log.FromContext(ctx).Error(err, "Cannot store usage records yet")
			}
		case <-ctx.Done():
			last, cancel := context.WithTimeout(context.WithoutCancel(ctx), lastFlushTimeout)
			defer cancel()
			if err := b.flushAll(last); err != nil {
				log.FromContext(ctx).Error(err, "Cannot store the last usage records: the next leader takes them from the runs")
			}
			return nil
		}
	}
}

// Tidy stores all that was added, and joins batches where there have come to be many.
func (b *Book) Tidy(ctx context.Context) error {
	errs := []error{b.flushAll(ctx)}
	b.mu.Lock()
	due := maps.Clone(b.grown)
	maps.DeleteFunc(due, func(_ store.UsageMonth, added int) bool { return added < maxBatches/2 })
	maps.DeleteFunc(b.grown, func(month store.UsageMonth, _ int) bool { return due[month] > 0 })
	b.mu.Unlock()
	for month := range due {
		errs = append(errs, join(ctx, b.store, month))
	}
	return errors.Join(errs...)
}

func (b *Book) flushAll(ctx context.Context) error {
	b.mu.Lock()
	namespaces := slices.Collect(maps.Keys(b.accounts))
	b.mu.Unlock()
	var errs []error
	for _, namespace := range namespaces {
		errs = append(errs, b.Flush(ctx, namespace))
	}
	return errors.Join(errs...)
}

// tally keeps the sums of one namespace's month, so that a model call reads only the batches that are new.
type tally struct {
	month string
	seen  sets.Set[string]
	runs  map[runDay]progress
	days  map[string]agentrun.Spent
	total agentrun.Spent
}

func (t *tally) has(record *pb.UsageRecord) bool {
	known, ok := t.runs[runDayOf(record)]
	return ok && !progressOf(record).after(known)
}

func (t *tally) add(records ...*pb.UsageRecord) {
	for _, record := range records {
		if t.has(record) {
			continue
		}
		key := runDayOf(record)
		before, after := t.runs[key], progressOf(record)
		grow := func(spent agentrun.Spent) agentrun.Spent {
			spent.Tokens += after.tokens - before.tokens
			if after.cost >= 0 || before.cost > 0 {
				spent.CostNanos = new(min(ptr.Deref(spent.CostNanos, 0)+max(after.cost, 0)-max(before.cost, 0), agentrun.MaxNanos))
			}
			return spent
		}
		t.runs[key], t.days[key.day], t.total = after, grow(t.days[key.day]), grow(t.total)
	}
}
