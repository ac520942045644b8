package model

import (
	"cmp"
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// failing fails a number of times, and then answers.
type failing struct {
	with  *Error
	times int
}

// breaking begins every answer, and ends none.
type breaking struct{}

func (breaking) Complete(_ context.Context, request Request) (*pb.ModelResponse, error) {
	request.Wasted(&pb.Usage{ModelCalls: 1})
	return nil, &Error{Message: "EOF"}
}

func TestOnlyAFewAnswersThatBreakOffArePaidFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		paid := 0
		_, err := Retry(t.Context(), breaking{}, Request{Wasted: func(*pb.Usage) { paid++ }}, func(string) {})
		if paid != maxWasted || !IsKind(err, Unavailable) {
			t.Errorf("got %v after %d", err, paid)
		}
	})
}

func (f *failing) Complete(context.Context, Request) (*pb.ModelResponse, error) {
	if f.times--; f.times >= 0 {
		return nil, f.with
	}
	return &pb.ModelResponse{}, nil
}

func TestRetry(t *testing.T) {
	tests := []struct {
		name            string
		client          failing
		timeout         time.Duration
		wantErr         bool
		atLeast, atMost time.Duration
	}{
		{name: "pauses grow", client: failing{&Error{}, 6}, atLeast: 5 * time.Second, atMost: 16 * time.Second},
		{name: "Retry-After is honoured", client: failing{&Error{RetryAfter: time.Minute}, 2}, atLeast: 2 * time.Minute, atMost: 2 * time.Minute},
		{name: "a permanent error is not retried", client: failing{&Error{Kind: KeyRefused}, 1}, wantErr: true},
		{name: "an outage ends with the budget", client: failing{&Error{}, 1000}, wantErr: true, atLeast: retryBudget - time.Minute, atMost: retryBudget},
		{name: "a pause beyond the budget is not begun", client: failing{&Error{RetryAfter: time.Hour}, 1}, wantErr: true},
		{name: "the context ends a pause", client: failing{&Error{RetryAfter: time.Minute}, 1}, timeout: time.Second, wantErr: true, atMost: time.Second},
	}
	for _, tt := range tests {
		t.Run(tt.name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				ctx, cancel := context.WithTimeout(t.Context(), cmp.Or(tt.timeout, 24*time.Hour))
				defer cancel()
				start, activity := time.Now(), ""
				_, err := Retry(ctx, &tt.client, Request{}, func(text string) { activity = text })
				if took := time.Since(start); (err != nil) != tt.wantErr || took < tt.atLeast || took > tt.atMost || activity != "" {
					t.Errorf("got %v after %s, with the activity left at %q", err, took, activity)
				}
				if err != nil && !errors.Is(err, cmp.Or[error](ctx.Err(), tt.client.with)) {
					t.Errorf("the cause is lost in %v", err)
				}
			})
		})
	}
}
