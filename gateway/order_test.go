package gateway_test

import (
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

func (c *wire) callFrame(name string, a args) string {
	return c.frame("tools/call", fmt.Sprintf(`"name":%q,"arguments":%s,`, name, a.JSON()), "")
}

// pipeline writes all the frames at once, and reads until the request with that id is answered.
func (c *wire) pipeline(frames []string, id int) (response string) {
	c.t.Helper()
	var writer sync.WaitGroup
	defer writer.Wait()
	writer.Go(func() {
		_, err := io.WriteString(c.conn, strings.Join(frames, "\n")+"\n")
		assert.NoError(c.t, err)
	})
	for at(response, "id") != strconv.Itoa(id) || at(response, "method") != "" {
		var err error
		response, err = c.lines.ReadString('\n')
		require.NoError(c.t, err)
	}
	return response
}

func TestPipelinedWritesRunInTheOrderSent(t *testing.T) {
	t.Parallel()
	for _, revision := range []string{oldRevision, newRevision} {
		for _, search := range []bool{false, true} {
			ledger := rig.Ledger(t)
			c := serve(t, rig.Servers{"s": local(options{Ledger: ledger})}, gateway.Options{Search: search}).wire(t, way{revision: revision})
			var frames, keys []string
			for i := range 200 {
				switch i % 10 { // what never reaches a queue must neither hold up nor release the others
				case 3:
					frames = append(frames, c.callFrame("s__missing", args{}))
				case 6:
					frames = append(frames, strings.Replace(c.frame("tools/call", "", ""), `"params"`, `"none"`, 1))
				}
				keys = append(keys, strconv.Itoa(i))
				frames = append(frames, c.callFrame("s__write", args{Key: keys[i]}))
			}
			c.pipeline(frames, c.id)
			assert.Equal(t, keys, ledger.Entries("write"), "revision %s, search %v", revision, search)
		}
	}
}

func TestAWaitingCallHoldsUpNoLaterOne(t *testing.T) {
	t.Parallel()
	asking := local(options{})
	asking.Policy.Trust = mcpvisor.Untrusted
	for name, first := range map[string]mcpvisor.Server{"for its answer": local(options{}), "for a person": asking} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, rig.Servers{"first": first, "s": local(options{})}, gateway.Options{})
			require.NoError(t, s.host.Start(t.Context()))
			c := s.wire(t, way{revision: oldRevision})
			frames := []string{c.callFrame("first__write", args{SleepMS: 3600_000}), c.callFrame("s__write", args{Key: "done"})}
			assert.Equal(t, "done", textIn(c.pipeline(frames, c.id)))
		})
	}
}
