package agentrun

import "time"

// Day names the day of an instant in UTC. Later days sort later.
func Day(instant time.Time) string { return instant.UTC().Format(time.DateOnly) }

// Spent is what a namespace has spent in one period.
type Spent struct {
	Tokens int64
	// CostNanos is nil if no call had a price.
	CostNanos *int64
}

// SpentNow is what a namespace has spent in the current day and month.
type SpentNow struct{ Day, Month Spent }
