package gateway

import (
	"sync"
	"time"
)

// A crew counts work under way. Unlike a WaitGroup, it can refuse more.
type crew struct {
	mu        sync.Mutex
	working   int
	dismissed bool
	done      chan struct{}
}

// join counts one more, unless the crew has been dismissed.
func (c *crew) join() bool { return c.add(false) }

// rejoin counts more of what is under way, which a dismissed crew still takes.
func (c *crew) rejoin() bool { return c.add(true) }

func (c *crew) add(underWay bool) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.dismissed && (!underWay || c.working == 0) {
		return false
	}
	c.working++
	return true
}

func (c *crew) leave() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.working--; c.working == 0 && c.dismissed {
		close(c.done)
	}
}

// spawn runs work in a goroutine, unless the crew has been dismissed.
func (c *crew) spawn(work func()) bool {
	if !c.join() {
		return false
	}
	go func() {
		defer c.leave()
		work()
	}()
	return true
}

// start is spawn with a channel that is closed when work is done, or at once if it is refused.
func (c *crew) start(work func()) <-chan struct{} {
	done := make(chan struct{})
	if !c.spawn(func() { defer close(done); work() }) {
		close(done)
	}
	return done
}

// dismiss refuses new work, and returns a channel that is closed when the rest is done.
func (c *crew) dismiss() <-chan struct{} {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.dismissed {
		c.dismissed, c.done = true, make(chan struct{})
		if c.working == 0 {
			close(c.done)
		}
	}
	return c.done
}

func (c *crew) isDismissed() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.dismissed
}

// awaitBriefly reports whether done was closed in time.
func awaitBriefly(done <-chan struct{}, limit time.Duration) bool {
	select {
	case <-done:
		return true
	case <-time.After(limit):
		return false
	}
}
