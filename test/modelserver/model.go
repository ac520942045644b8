package modelserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"
)

// Script decides the answer to a request. It may block, and may be called for
// several requests at once.
type Script func(*Request) Reply

// Steps answers a conversation that holds n answers already with replies[n]. It
// keeps no state, so it suits any number of runs, and requests that are repeated.
func Steps(replies ...Reply) Script {
	return func(request *Request) Reply { return nth(replies, request.Step()) }
}

// Sequence answers the model's requests with replies, in their order of arrival.
func Sequence(replies ...Reply) Script {
	return func(request *Request) Reply { return nth(replies, request.Number-1) }
}

func nth(replies []Reply, i int) Reply {
	if i >= len(replies) {
		// After a 400, the built-in agent would try again with a shorter conversation.
		return Fail(http.StatusNotFound, fmt.Sprintf("the script has only %d replies", len(replies)))
	}
	return replies[i]
}

// Model is a script, and the well-formed requests that it has been given.
type Model struct {
	Name   string
	script Script

	mu       sync.Mutex
	requests []*Request
	// arrived is closed and replaced at each request.
	arrived chan struct{}
}

// Requests returns the requests so far.
func (m *Model) Requests() []*Request {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.requests)
}

// Await returns the request with the given number, from 1, once it has arrived.
func (m *Model) Await(ctx context.Context, number int) (*Request, error) {
	for {
		m.mu.Lock()
		requests, arrived := m.requests, m.arrived
		m.mu.Unlock()
		if number <= len(requests) {
			return requests[number-1], nil
		}
		select {
		case <-arrived:
		case <-ctx.Done():
			return nil, fmt.Errorf("model %s has had %d of %d requests: %w", m.Name, len(requests), number, ctx.Err())
		}
	}
}

func (m *Model) answer(request *Request) Reply {
	m.mu.Lock()
	m.requests = append(m.requests, request)
	request.Number = len(m.requests)
	close(m.arrived)
	m.arrived = make(chan struct{})
	m.mu.Unlock()
	return m.script(request)
}
