package notify

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"syscall"
	"time"

	"agentrun.dev/agentrun/internal/manager/metrics"
)

const (
	requestTimeout = 30 * time.Second
	maxRetryAfter  = time.Hour
	maxAnswerBytes = 4 << 10
)

// format is how one type of receiver wants to be told.
type format interface {
	encode(now time.Time, batch ...notice) (http.Header, []byte, error)
	// batchSize is the most notices in one request.
	batchSize() int
	// interval is the least time between two requests.
	interval() time.Duration
}

// answer is what came of one attempt.
type answer struct {
	outcome metrics.NotificationOutcome
	// err holds no part of the receiver's URL or answer.
	err error
	// quiet is how long the receiver must now be left alone.
	quiet time.Duration
}

// A redirect would take the notification to a place that the administrator did not name.
var httpClient = &http.Client{
	Timeout:       requestTimeout,
	CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
}

func (r *receiver) send(ctx context.Context, batch ...notice) answer {
	header, body, err := r.format.encode(time.Now(), batch...)
	if err != nil {
		return answer{outcome: metrics.NotificationRefused, err: err}
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, r.url, bytes.NewReader(body))
	if err != nil {
		return answer{outcome: metrics.NotificationFailed, err: withoutAddress(err)}
	}
	request.Header = header
	request.Header.Set("User-Agent", "agentrun")
	response, err := httpClient.Do(request)
	if err != nil {
		return answer{outcome: metrics.NotificationFailed, err: withoutAddress(err)}
	}
	defer response.Body.Close()
	// Reading the answer lets the connection be used again.
	_, _ = io.CopyN(io.Discard, response.Body, maxAnswerBytes)

	got := answer{outcome: outcomeOf(response.StatusCode), quiet: r.format.interval()}
	if got.outcome != metrics.NotificationDelivered {
		got.err = fmt.Errorf("the receiver answered %d %s", response.StatusCode, http.StatusText(response.StatusCode))
		got.quiet = max(got.quiet, retryAfter(response.Header.Get("Retry-After"), time.Now()))
	}
	return got
}

// outcomeOf gives up only where the receiver will never want this notification. An
// administrator can mend a wrong URL or key, and the notification waits for that.
func outcomeOf(status int) metrics.NotificationOutcome {
	switch {
	case status/100 == 2:
		return metrics.NotificationDelivered
	case status == http.StatusGone || status == http.StatusRequestEntityTooLarge || status == http.StatusUnprocessableEntity:
		return metrics.NotificationRefused
	}
	return metrics.NotificationFailed
}

// retryAfter reads a number of seconds or a date.
func retryAfter(header string, now time.Time) time.Duration {
	if date, err := http.ParseTime(header); err == nil {
		return min(max(date.Sub(now), 0), maxRetryAfter)
	}
	// Too large a number comes back as the largest, and any other text as 0.
	seconds, _ := strconv.ParseUint(header, 10, 32)
	return min(time.Duration(seconds)*time.Second, maxRetryAfter)
}

// withoutAddress names the kind of a failure. Go's own errors quote the URL, which is a credential.
func withoutAddress(err error) error {
	if _, ok := errors.AsType[*net.DNSError](err); ok {
		return errors.New("the receiver's host name cannot be resolved")
	}
	if _, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return errors.New("the receiver's certificate is expired, for another name, or not from a trusted authority")
	}
	if failure, ok := errors.AsType[net.Error](err); ok && failure.Timeout() {
		return errors.New("the receiver did not answer in time")
	}
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		return errno
	}
	if errors.Is(err, http.ErrSchemeMismatch) {
		return http.ErrSchemeMismatch
	}
	return errors.New("the connection to the receiver failed")
}
