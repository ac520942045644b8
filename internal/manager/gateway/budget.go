package gateway

import (
	"errors"
	"io"
	"sync"

	"connectrpc.com/connect"
)

// A request is held in memory several times over, so the bytes of those in flight are bounded.
const (
	// freeBytes is what each call may send without drawing on any budget.
	freeBytes = 64 << 10
	// No pod can use up its namespace's budget, and no namespace the manager's.
	podBudget       = 20 << 20
	namespaceBudget = 48 << 20
	managerBudget   = 96 << 20
)

var errOverBudget = errors.New("too many large calls are under way")

// holder is a pod, a namespace if pod is empty, or the manager if both are.
type holder struct{ namespace, pod string }

// budget counts the bytes of the requests in flight.
type budget struct {
	mu   sync.Mutex
	held map[holder]int
}

// draw changes what a pod holds, unless that would take it or its fellows over a budget.
func (b *budget) draw(pod holder, bytes int) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	limits := map[holder]int{pod: podBudget, {namespace: pod.namespace}: namespaceBudget, {}: managerBudget}
	for holder, limit := range limits {
		if b.held[holder]+bytes > limit {
			return false
		}
	}
	for holder := range limits {
		if b.held[holder] += bytes; b.held[holder] == 0 {
			delete(b.held, holder)
		}
	}
	return true
}

// meteredBody draws on a budget as it is read.
type meteredBody struct {
	io.ReadCloser
	budget *budget
	pod    holder
	// most is what the call holds at one time, however much it sends.
	most        int
	read, drawn int
}

// Read refuses rather than waits: a stalled stream would use up the whole connection's window.
func (m *meteredBody) Read(p []byte) (int, error) {
	n, err := m.ReadCloser.Read(p)
	m.read += n
	if more := min(m.read, m.most) - freeBytes - m.drawn; more > 0 {
		if !m.budget.draw(m.pod, more) {
			return 0, connect.NewError(connect.CodeUnavailable, errOverBudget)
		}
		m.drawn += more
	}
	return n, err
}

func (m *meteredBody) giveBack() {
	if m.drawn > 0 {
		m.budget.draw(m.pod, -m.drawn)
	}
}
