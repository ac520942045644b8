package mcpclient

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/cenkalti/backoff/v5"

	"agentrun.dev/agentrun/internal/protocol/transcript"
	"agentrun.dev/agentrun/internal/worker/briefing"
	pb "agentrun.dev/agentrun/proto/agentrun/v1"
)

// longestRetry keeps a server that never starts from costing a waiting worker much.
const longestRetry = 5 * time.Minute

// Set is all of a run's servers. One that cannot be listed is tried again in the
// background, so that no turn waits for it twice.
type Set struct {
	servers []*Server
	// offer is nil until the servers have been asked.
	offer *Offer
	// listings are by server. Retries send theirs to mended.
	listings []listing
	mended   chan listing

	retries     sync.WaitGroup
	stopRetries context.CancelFunc
}

// Offer is what the servers have for an agent.
type Offer struct {
	Tools []Tool
	// Notes are for a system prompt.
	Notes string
}

// Turn is told what becomes of the servers.
type Turn interface {
	Record(entries ...*pb.Entry)
	SetActivity(text string)
}

type listing struct {
	Catalog
	server int
	err    error
}

// NewSet returns a Set that has not connected yet. It ignores options.Config.
func NewSet(configs []*pb.McpServer, options Options) *Set {
	s := &Set{mended: make(chan listing, len(configs)), stopRetries: func() {}}
	for _, config := range configs {
		options.Config = config
		s.servers = append(s.servers, New(options))
	}
	return s
}

// Offer returns the same value until another server has answered. Only its first
// call waits for them, and its only error is ctx's.
func (s *Set) Offer(ctx context.Context, turn Turn) (*Offer, error) {
	if s.offer == nil {
		if err := s.listAll(ctx, turn); err != nil {
			return nil, err
		}
		s.offer = s.gather()
	}
	for len(s.mended) > 0 {
		mended := <-s.mended
		turn.Record(transcript.Notice(fmt.Sprintf("the MCP server %s has answered, and the agent now has its tools", s.servers[mended.server].Name())))
		s.listings[mended.server] = mended
		s.remark(turn, mended)
		s.offer = s.gather()
	}
	return s.offer, nil
}

func (s *Set) listAll(ctx context.Context, turn Turn) error {
	if len(s.servers) == 0 {
		return nil
	}
	turn.SetActivity("connecting to MCP servers")
	defer turn.SetActivity("")
	s.listings = make([]listing, len(s.servers))
	var asking sync.WaitGroup
	for i := range s.servers {
		asking.Go(func() { s.listings[i] = s.list(ctx, i) })
	}
	if asking.Wait(); ctx.Err() != nil {
		return context.Cause(ctx)
	}

	ctx, s.stopRetries = context.WithCancel(context.WithoutCancel(ctx))
	for i, listing := range s.listings {
		if s.remark(turn, listing); listing.err != nil {
			turn.Record(transcript.Notice(fmt.Sprintf("going on without the MCP server %s until it answers: %v", s.servers[i].Name(), listing.err)))
			s.retries.Go(func() { s.retry(ctx, i) })
		}
	}
	return nil
}

func (s *Set) remark(turn Turn, listing listing) {
	if listing.Remarks != "" {
		turn.Record(transcript.Notice(fmt.Sprintf("the MCP server %s: %s", s.servers[listing.server].Name(), listing.Remarks)))
	}
}

func (s *Set) list(ctx context.Context, server int) listing {
	catalog, err := s.servers[server].Catalog(ctx)
	return listing{Catalog: catalog, server: server, err: err}
}

// retry has the server to itself, since no agent has its tools yet.
func (s *Set) retry(ctx context.Context, server int) {
	pauses := backoff.NewExponentialBackOff()
	pauses.MaxInterval = longestRetry
	for {
		select {
		case <-time.After(pauses.NextBackOff()):
		case <-ctx.Done():
			return
		}
		if listing := s.list(ctx, server); listing.err == nil {
			s.mended <- listing
			return
		}
	}
}

func (s *Set) gather() *Offer {
	offer := &Offer{}
	for i, listing := range s.listings {
		name := s.servers[i].Name()
		if listing.err != nil {
			offer.Notes += briefing.Section("The MCP server "+name+" is unavailable",
				fmt.Sprintf("You have none of its tools until it answers. If the task needs them, say so. The cause: %v", listing.err))
		}
		offer.Notes += briefing.Section("What the MCP server "+name+" says of its tools", listing.Instructions)
		offer.Notes += briefing.Section("Tools that you lack of the MCP server "+name, listing.Remarks)
		offer.Tools = append(offer.Tools, listing.Tools...)
	}
	return offer
}

// Close closes all servers at once.
func (s *Set) Close() {
	s.stopRetries()
	s.retries.Wait()
	var closing sync.WaitGroup
	for _, server := range s.servers {
		closing.Go(server.Close)
	}
	closing.Wait()
}
