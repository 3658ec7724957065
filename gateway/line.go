package gateway

import (
	"context"
	"slices"
	"sync"
)

// A line lets a stream's tool calls into their servers' queues in the order in
// which they were sent. The SDK gives each a goroutine, and those overtake one another.
type line struct {
	mu      sync.Mutex
	waiting []*exchange
}

// join must precede the handler of ex. The bound on open requests is the line's too.
func (l *line) join(ex *exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if len(l.waiting) > 0 {
		ex.atFront = make(chan struct{})
	}
	l.waiting = append(l.waiting, ex)
}

// leave does nothing for an exchange that is not in the line.
func (l *line) leave(ex *exchange) {
	l.mu.Lock()
	defer l.mu.Unlock()
	i := slices.Index(l.waiting, ex)
	if i < 0 {
		return
	}
	if l.waiting = slices.Delete(l.waiting, i, i+1); i == 0 && len(l.waiting) > 0 {
		close(l.waiting[0].atFront)
	}
}

// awaitFront also returns when ctx ends, since the host then sends nothing.
func (ex *exchange) awaitFront(ctx context.Context) {
	if ex.atFront != nil {
		select {
		case <-ex.atFront:
		case <-ctx.Done():
		}
	}
}
