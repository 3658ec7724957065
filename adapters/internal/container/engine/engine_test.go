package engine_test

import (
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
)

func TestAContainerThatStaysIsNamedByTheDeadline(t *testing.T) {
	id := strings.Repeat("0f", 32)
	for why, rm := range map[string]engine.Answer{
		"the engine still lists it":        {},
		`docker rm: "busy"`:                {Failed: true, Stderr: "a warning\nbusy\n"},
		"docker rm: failed without a word": {Failed: true},
	} {
		synctest.Test(t, func(t *testing.T) {
			tries := 0
			client := engine.Client{Claim: engine.Claim{Engine: "/bin/docker"}, Deadline: time.Now().Add(engine.Patience)}
			client.Run = func(_ time.Time, args []string) (engine.Answer, error) {
				if args[0] == "rm" {
					tries++
					return rm, nil
				}
				return engine.Answer{Stdout: id + "\n"}, nil
			}
			found, err := client.Remove(false)
			require.EqualError(t, err, "container "+id+" would not go; remove it with `docker rm -f`: "+why)
			assert.Equal(t, []string{id}, found)
			assert.Greater(t, tries, 1)
			assert.Positive(t, time.Until(client.Deadline))
		})
	}
}
