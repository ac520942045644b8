package gateway

import (
	"errors"
	"sync"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/time/rate"
	"k8s.io/apimachinery/pkg/types"

	"agentrun.dev/agentrun/proto/agentrun/v1/agentrunv1connect"
)

// One pod may make 1,000 calls a second, of which 50 may write to the API server,
// and ten times that in a burst.
const (
	creditsPerSecond = 1000
	creditBurst      = 10 * creditsPerSecond
	apiCallCredits   = 20
	maxCallsInFlight = 32
	refillTime       = creditBurst / creditsPerSecond * time.Second
)

var errTooManyCalls = errors.New("this pod makes too many calls")

// rateLimits keep one noisy pod from slowing the others.
type rateLimits struct {
	mu   sync.Mutex
	pods map[types.UID]*podRate
}

type podRate struct {
	credits *rate.Limiter
	// calls counts the calls in flight.
	calls int
}

// admittedCall is a call in flight.
type admittedCall struct {
	pod  *podRate
	done func()
}

// chargeAPICall is for a refusal, which takes a live read whatever the procedure.
func (c *admittedCall) chargeAPICall() { c.pod.credits.ReserveN(time.Now(), apiCallCredits) }

func newRateLimits() *rateLimits { return &rateLimits{pods: map[types.UID]*podRate{}} }

// admit lets a call in, or refuses it at once. A worker tries again later.
func (l *rateLimits) admit(pod types.UID, procedure string) (*admittedCall, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	limit := l.pods[pod]
	if limit == nil {
		limit = &podRate{credits: rate.NewLimiter(creditsPerSecond, creditBurst)}
		l.pods[pod] = limit
	}
	if limit.calls >= maxCallsInFlight || !limit.credits.AllowN(time.Now(), credits(procedure)) {
		return nil, connect.NewError(connect.CodeUnavailable, errTooManyCalls)
	}
	limit.calls++
	return &admittedCall{pod: limit, done: func() { l.release(pod, limit) }}, nil
}

func (l *rateLimits) release(pod types.UID, limit *podRate) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if limit.calls--; limit.calls > 0 {
		return
	}
	// A pod that has been quiet until its credits are back needs no record.
	time.AfterFunc(refillTime, func() {
		l.mu.Lock()
		defer l.mu.Unlock()
		if l.pods[pod] == limit && limit.calls == 0 && limit.credits.Tokens() >= creditBurst {
			delete(l.pods, pod)
		}
	})
}

func credits(procedure string) int {
	switch procedure {
	case agentrunv1connect.WorkerServiceAppendProcedure,
		agentrunv1connect.WorkerServicePutBlobProcedure,
		agentrunv1connect.WorkerServiceGetBlobProcedure,
		agentrunv1connect.WorkerServiceShowDraftProcedure,
		agentrunv1connect.WorkerServiceGetAttachmentProcedure,
		agentrunv1connect.WorkerServicePrepareWaitProcedure:
		return 1
	}
	return apiCallCredits
}
