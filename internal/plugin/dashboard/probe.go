package dashboard

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"sigs.k8s.io/controller-runtime/pkg/client"

	v1 "agentrun.dev/agentrun/api/v1"
)

const (
	probeInterval = 2 * time.Second
	probeTimeout  = 3 * time.Second
)

// probe notices that the way to the API server is dead, which to a watch looks like a quiet cluster.
// Pages start it as they render, so it asks only while one is open.
type probe struct {
	mu      sync.Mutex
	running bool
	ended   time.Time
	silent  error
}

// check returns why the latest question got no answer, and asks again if that is due.
func (p *probe) check(ctx context.Context, cluster client.Reader, namespace string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	if !p.running && time.Since(p.ended) >= probeInterval {
		p.running = true
		go p.ask(context.WithoutCancel(ctx), cluster, namespace)
	}
	return p.silent
}

func (p *probe) ask(ctx context.Context, cluster client.Reader, namespace string) {
	ctx, cancel := context.WithTimeout(ctx, probeTimeout)
	defer cancel()
	// No run can have this name, and any answer will do, even a refusal.
	err := cluster.Get(ctx, client.ObjectKey{Namespace: namespace, Name: "-"}, &v1.AgentRun{})
	var answer apierrors.APIStatus
	switch {
	case errors.As(err, &answer):
		err = nil
	case ctx.Err() != nil:
		err = fmt.Errorf("the API server has not answered for %s", probeTimeout)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.running, p.ended, p.silent = false, time.Now(), err
}
