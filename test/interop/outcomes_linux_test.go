//go:build interop

package interop

import (
	"errors"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

// writeOutcomes keeps what the callers were told of each write. It is safe for concurrent use.
type writeOutcomes struct {
	keys, answers atomic.Int64
	byKey         sync.Map
}

// try runs one write, under a new key.
func (o *writeOutcomes) try(write func(key string) error) {
	key := strconv.FormatInt(o.keys.Add(1), 10)
	err := write(key)
	if o.byKey.Store(key, err); err == nil {
		o.answers.Add(1)
	}
}

// awaitAnswers waits until n more writes are answered.
func (o *writeOutcomes) awaitAnswers(t *testing.T, n int64) {
	target := o.answers.Load() + n
	rig.Eventually(t, "writes are answered", func() bool { return o.answers.Load() >= target })
}

// assertTrue holds each outcome against the keys that the servers ran.
func (o *writeOutcomes) assertTrue(t *testing.T, ran []string) {
	runs, doubts := map[any]int{}, 0
	for _, key := range ran {
		runs[key]++
	}
	for key, outcome := range o.byKey.Range {
		switch err, _ := outcome.(error); {
		case err == nil:
			assert.Equal(t, 1, runs[key], key)
		case errors.Is(err, mcpvisor.ErrOutcomeUnknown):
			doubts++
			assert.LessOrEqual(t, runs[key], 1, key)
		default:
			assert.Zero(t, runs[key], err)
		}
	}
	t.Logf("%d writes: %d answered, %d in doubt", o.keys.Load(), o.answers.Load(), doubts)
}
