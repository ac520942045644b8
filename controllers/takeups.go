package controllers

import (
	"context"
	"time"
)

const (
	parallelTakeUps = 2
	// longestQueueing is far below the time that a worker has to take up a turn.
	longestQueueing = 10 * time.Second
)

// takeUpQueue lets few workers at a time report that they have their turn. The API server shares its
// CPU among the requests in flight, so when it falls behind, these would crowd out other runs' wakes.
// The agents are at work already, and what they report next stays behind these.
type takeUpQueue chan struct{}

func newTakeUpQueue() takeUpQueue { return make(takeUpQueue, parallelTakeUps) }

// enter returns when it is the caller's turn, or after longestQueueing.
func (q takeUpQueue) enter(ctx context.Context) (leave func()) {
	select {
	case q <- struct{}{}:
		return func() { <-q }
	case <-ctx.Done():
	case <-time.After(longestQueueing):
	}
	return func() {}
}
