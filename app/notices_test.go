package app_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpvisor/mcpvisor/domain"
)

func TestAFloodOfListChangesIsThrottledAndItsEndIsHeard(t *testing.T) {
	id := domain.ServerID{Server: "s"}
	both := []domain.Event{domain.ResourcesChanged{ServerID: id}, domain.PromptsChanged{ServerID: id}}
	scenario(t, "", func(r *rig) {
		r.start()
		r.events()
		for range 2000 {
			for _, event := range both {
				r.s.seen().live.Observer.Announce(event)
			}
		}
		assert.Equal(r, both, r.events())
		r.pass(249 * time.Millisecond)
		assert.Empty(r, r.events())
		r.pass(time.Millisecond)
		assert.Equal(r, both, r.events())
		r.pass(second)
		assert.Empty(r, r.events())
		r.s.seen().live.Observer.Announce(both[0])
		assert.Equal(r, both[:1], r.events())
	})
}
