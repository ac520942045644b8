package dashboard

import "time"

const (
	// costFactor keeps rendering to a quarter of a core, however busy the cluster is.
	costFactor = 4
	// screenRefresh is the least that a frame costs, since a browser shows no more of them.
	screenRefresh = time.Second / 60
	// maxRest is the longest that a change is held back, and the most credit that a quiet page saves up.
	maxRest = 250 * time.Millisecond
)

// pace bounds the rate of a page's frames, but holds none back after a quiet time.
// One action is several writes, and a pause after each frame would delay the last, which is the one that shows.
type pace struct {
	// paidUntil is when the frames so far are paid for. In the past, it is credit.
	paidUntil time.Time
}

// restAfter returns how long to wait after a frame that took so long to make.
func (p *pace) restAfter(took time.Duration, now time.Time) time.Duration {
	owed := min(max(p.paidUntil.Sub(now), -maxRest)+max(costFactor*took, screenRefresh), maxRest)
	p.paidUntil = now.Add(owed)
	return max(owed, 0)
}
