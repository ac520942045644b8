package notify

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"agentrun.dev/agentrun/internal/agentrun"
	"agentrun.dev/agentrun/internal/manager/metrics"
)

const (
	// patience is how long a notification is tried for.
	patience = 24 * time.Hour
	// strangerPatience is that for a receiver that the file does not name. It may have
	// been removed, or another replica may have read a new file first.
	strangerPatience = 10 * time.Minute
	maxBackOff       = 5 * time.Minute
)

var errNoReceiver = errors.New("the configuration does not name this receiver, or cannot be read")

// lane delivers to one receiver, one request at a time, so that a slow or
// broken receiver holds up no other.
type lane struct {
	name     string
	notifier *Notifier
	added    chan struct{}

	mu    sync.Mutex
	queue []notice
}

func (l *lane) run(ctx context.Context) {
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Second, Multiplier: 2, RandomizationFactor: 0.2, MaxInterval: maxBackOff}
	for failed := false; ; {
		queue := l.await(ctx)
		if len(queue) == 0 {
			return
		}
		config := l.notifier.Receivers.current.Load()
		batch := nextBatch(queue, config.receiver(l.name), failed)
		answer := l.attempt(ctx, config, batch)
		if ctx.Err() != nil {
			return
		}
		if len(batch) > 1 && answer.outcome != metrics.NotificationDelivered {
			batch, answer.outcome = batch[:1], metrics.NotificationFailed
		}
		quiet := time.Now().Add(answer.quiet)
		if failed = answer.outcome == metrics.NotificationFailed; failed {
			l.report(batch[0], answer)
			l.postpone(batch[0])
			// A new file may have mended the fault.
			pause(ctx, pauses.NextBackOff(), config.replaced)
		} else {
			for _, done := range batch {
				l.report(done, answer)
				l.finish(ctx, done)
			}
			pauses.Reset()
		}
		pause(ctx, time.Until(quiet), nil)
	}
}

// nextBatch is a single notice after a failure, so that one which the receiver dislikes takes no other with it.
func nextBatch(queue []notice, to *receiver, failed bool) []notice {
	if to != nil && !failed {
		if batch := queue[:min(len(queue), to.format.batchSize())]; !slices.ContainsFunc(batch, notice.expired) {
			return batch
		}
	}
	return queue[:1]
}

func (n notice) expired() bool { return time.Since(n.Time.Time) > patience }

func (l *lane) attempt(ctx context.Context, config *config, batch []notice) answer {
	switch receiver := config.receiver(l.name); {
	case batch[0].expired():
		return answer{outcome: metrics.NotificationExpired, err: errors.New("it could not be delivered for a day")}
	case receiver != nil:
		return receiver.send(ctx, batch...)
	case config.unknown:
	case l.name == agentrun.UnknownReceivers:
		// Recording this has the rules name the real receivers.
		return answer{}
	case time.Since(batch[0].Time.Time) > strangerPatience:
		return answer{outcome: metrics.NotificationExpired, err: errNoReceiver}
	}
	return answer{outcome: metrics.NotificationFailed, err: errNoReceiver}
}

func (l *lane) report(sent notice, answer answer) {
	if answer.outcome != "" {
		metrics.CountNotification(l.name, answer.outcome)
	}
	if answer.err != nil {
		l.notifier.Receivers.log.Error(answer.err, "A notification was not delivered",
			"receiver", l.name, "run", sent.run.String(), "id", sent.id(), "outcome", string(answer.outcome))
	}
}

// finish takes the first notice out of its run's status. It insists, or a restart would send it again.
func (l *lane) finish(ctx context.Context, done notice) {
	_, _ = backoff.Retry(ctx, func() (struct{}, error) {
		return struct{}{}, l.notifier.Record(ctx, done.run, agentrun.Pushed{Run: done.uid, Number: done.Number, Receiver: l.name})
	}, backoff.WithMaxElapsedTime(maxBackOff), backoff.WithNotify(func(err error, _ time.Duration) {
		l.notifier.Receivers.log.Error(err, "Cannot record that a notification is settled", "run", done.run.String())
	}))
	l.change(func() {
		// An empty queue lets go of what a burst took.
		if l.queue = l.queue[1:]; len(l.queue) == 0 {
			l.queue = nil
		}
	})
}

// postpone puts all of a run's notices last, in order, in case the receiver fails on that run only.
func (l *lane) postpone(failed notice) {
	l.change(func() {
		var others, own []notice
		for _, queued := range l.queue {
			if queued.uid == failed.uid {
				own = append(own, queued)
			} else {
				others = append(others, queued)
			}
		}
		l.queue = slices.Concat(others, own)
	})
}

func (l *lane) add(next notice) {
	l.change(func() { l.queue = append(l.queue, next) })
	select {
	case l.added <- struct{}{}:
	default:
	}
}

func (l *lane) change(edit func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	edit()
	metrics.SetPendingNotifications(l.name, len(l.queue))
}

// await returns the queue once it holds a notice, or nil when ctx ends.
func (l *lane) await(ctx context.Context) []notice {
	for ctx.Err() == nil {
		l.mu.Lock()
		queue := l.queue
		l.mu.Unlock()
		if len(queue) > 0 {
			return queue
		}
		select {
		case <-l.added:
		case <-ctx.Done():
		}
	}
	return nil
}

func pause(ctx context.Context, length time.Duration, cutShort <-chan struct{}) {
	select {
	case <-time.After(length):
	case <-cutShort:
	case <-ctx.Done():
	}
}
