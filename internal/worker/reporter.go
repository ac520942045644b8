package worker

import (
	"context"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/protobuf/proto"

	"agentrun.dev/agentrun/internal/secret"
	"agentrun.dev/agentrun/internal/system/plaintext"
	"agentrun.dev/agentrun/internal/worker/client"
	"agentrun.dev/agentrun/internal/worker/journal"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

const (
	// Each report is a write to the API server, so progress alone is rationed.
	progressEvery = 5 * time.Second
	// longActivity is how long an activity must last to be worth showing.
	longActivity     = 3 * time.Second
	maxActivityBytes = 256
)

// reporter sends the run its worker's reports, one at a time.
type reporter struct {
	gateway *client.Client
	masker  *secret.Masker
	journal *journal.Journal
	feed    *feed
	// ticker runs only during set-up and turns, so that waiting costs nothing.
	ticker *time.Ticker
	// sending is a lock that can be given up on. It keeps older totals from
	// overtaking newer ones.
	sending chan struct{}
	// Until containersUp, only trouble with the store is reported. Any other report
	// would hide from the run's status why a container does not start.
	containersUp atomic.Bool

	mu        sync.Mutex
	activity  string
	since     time.Time
	sent      *pb.Progress
	allowance int64
}

func newReporter(options Options, journal *journal.Journal, feed *feed) *reporter {
	return &reporter{
		gateway: options.Gateway,
		masker:  options.Masker,
		journal: journal,
		feed:    feed,
		ticker:  time.NewTicker(progressEvery),
		sending: make(chan struct{}, 1),
	}
}

// run reports progress between beginWork and endWork, if there is any.
func (r *reporter) run(ctx context.Context) error {
	for {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-r.ticker.C:
		}
		progress := r.progress()
		r.mu.Lock()
		unchanged := proto.Equal(progress, r.sent)
		tooEarly := !r.containersUp.Load() && progress.GetActivity() == "" && r.sent.GetActivity() == ""
		r.mu.Unlock()
		if unchanged || tooEarly {
			continue
		}
		if _, err := r.report(ctx, &pb.ReportRequest{}); err != nil {
			return err
		}
	}
}

func (r *reporter) beginWork() { r.ticker.Reset(progressEvery) }

func (r *reporter) endWork() {
	r.ticker.Stop()
	r.setActivity("")
}

// report passes the state in the answer on to the feed, and returns it too.
func (r *reporter) report(ctx context.Context, request *pb.ReportRequest) (*pb.RunState, error) {
	select {
	case r.sending <- struct{}{}:
		defer func() { <-r.sending }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	response, err := r.gateway.Report(ctx, request, r.progress)
	if err != nil {
		return nil, err
	}
	r.mu.Lock()
	r.sent, r.allowance = request.GetProgress(), response.GetTokenAllowance()
	r.mu.Unlock()
	r.feed.receive(response.GetState())
	return response.GetState(), nil
}

func (r *reporter) setActivity(text string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if text != r.activity {
		r.activity, r.since = text, time.Now()
	}
}

func (r *reporter) progress() *pb.Progress {
	activity := r.gateway.StoreTrouble(longActivity)
	r.mu.Lock()
	if activity == "" && time.Since(r.since) >= longActivity {
		activity = r.activity
	}
	r.mu.Unlock()
	progress := r.journal.Progress()
	progress.Activity = plaintext.Shorten(plaintext.Printable(r.masker.Mask(activity)), maxActivityBytes)
	progress.StoreTrouble = r.gateway.StoreFault(longActivity)
	return progress
}

// mayCallModel reports whether the run is within the last allowance it was given.
func (r *reporter) mayCallModel() bool {
	usage := r.journal.Summary().Usage
	r.mu.Lock()
	defer r.mu.Unlock()
	return usage.GetInputTokens()+usage.GetOutputTokens() < r.allowance
}
