package overlay

import "sync"

// backlog bounds the files that are open, and the memory for their content.
const backlog = 32

// behind does jobs in order, on another goroutine. Filling a small file takes about
// as long as creating the next, so with a core to spare the two can overlap.
type behind struct {
	jobs    chan func()
	pending sync.WaitGroup
}

// startBehind's caller must call stop.
func startBehind() *behind {
	b := &behind{jobs: make(chan func(), backlog)}
	go func() {
		for job := range b.jobs {
			job()
			b.pending.Done()
		}
	}()
	return b
}

func (b *behind) do(job func()) {
	b.pending.Add(1)
	b.jobs <- job
}

func (b *behind) wait() { b.pending.Wait() }

func (b *behind) stop() {
	close(b.jobs)
	b.wait()
}
