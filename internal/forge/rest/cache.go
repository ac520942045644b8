package rest

import "sync"

const maxCacheBytes = 2 << 20

// cache keeps answers for conditional requests, which cost none of GitHub's quota.
type cache struct {
	mu      sync.Mutex
	answers map[string]cached
	bytes   int
}

type cached struct {
	etag string
	body []byte
	more bool
}

func (c *cache) get(path string) cached {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.answers[path]
}

func (c *cache) put(path string, answer cached) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.answers == nil {
		c.answers = map[string]cached{}
	}
	c.remove(path)
	c.answers[path] = answer
	c.bytes += len(path) + len(answer.etag) + len(answer.body)
	// A map's order is random, and so is what is dropped.
	for other := range c.answers {
		if c.bytes <= maxCacheBytes {
			return
		}
		c.remove(other)
	}
}

func (c *cache) remove(path string) {
	if answer, ok := c.answers[path]; ok {
		c.bytes -= len(path) + len(answer.etag) + len(answer.body)
		delete(c.answers, path)
	}
}
