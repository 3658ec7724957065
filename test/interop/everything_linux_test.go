//go:build interop

package interop

import (
	"context"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

// application echoes what a server asks of its model and its person.
type application struct{}

func (application) Sample(_ context.Context, req mcpvisor.SamplingRequest) (mcpvisor.SamplingResult, error) {
	return mcpvisor.SamplingResult{Model: "echo", Content: append([]mcpvisor.Block{mcpvisor.TextBlock("You said")}, req.Messages[0].Content...)}, nil
}

func (application) Elicit(context.Context, mcpvisor.Elicitation) (mcpvisor.ElicitationResult, error) {
	return mcpvisor.ElicitationResult{Action: mcpvisor.Accept, Content: []byte(`{"name":"Ann"}`)}, nil
}

func (application) Roots(context.Context, mcpvisor.ServerID) ([]mcpvisor.Root, error) {
	return []mcpvisor.Root{{URI: "file:///project"}}, nil
}

func TestEverythingBesideTools(t *testing.T) {
	for transport, path := range map[string]string{"stdio": "", "streamableHttp": "/mcp", "sse": "/sse"} {
		t.Run(transport, func(t *testing.T) {
			host, _ := startEverything(t, transport, path, false, rig.Ledger(t),
				mcpvisor.WithSampler(application{}), mcpvisor.WithElicitor(application{}), mcpvisor.WithRoots(application{}))
			s, ctx := host.Server("s"), t.Context()
			assert.Contains(t, s.Instructions(), "Everything")

			resources, err := s.Resources(ctx)
			require.NoError(t, err)
			require.NotEmpty(t, resources)
			templates, err := s.ResourceTemplates(ctx)
			require.NoError(t, err)
			assert.Len(t, templates, 2)
			parts, err := s.ReadResource(ctx, "demo://resource/dynamic/blob/7")
			require.NoError(t, err)
			assert.Contains(t, string(parts[0].Blob), "Resource 7")
			assert.Contains(t, rig.Text(t, host, "mcp__s__read_resource", []byte(`{"uri":"demo://resource/dynamic/text/8"}`)), "Resource 8")

			patience, cancel := context.WithTimeout(ctx, rig.Patience)
			defer cancel()
			events, updated := host.Events(patience), mcpvisor.ResourceUpdated{Server: "s", URI: resources[0].URI}
			require.NoError(t, s.Subscribe(ctx, updated.URI))
			rig.Text(t, host, "mcp__s__toggle_subscriber_updates", nil)
			for event := range events {
				if event, ok := event.(mcpvisor.ResourceUpdated); ok && event == updated {
					break
				}
			}
			require.NoError(t, patience.Err(), "no update came")
			require.NoError(t, s.Unsubscribe(ctx, updated.URI))

			prompts, err := s.Prompts(ctx)
			require.NoError(t, err)
			assert.Len(t, prompts, 4)
			prompt, err := s.GetPrompt(ctx, "args-prompt", map[string]string{"city": "Oslo"})
			require.NoError(t, err)
			assert.Contains(t, prompt.Messages[0].Content[0].Text, "Oslo")
			completion, err := s.Complete(ctx, mcpvisor.CompletionRequest{
				Prompt: "completable-prompt", Argument: "name", Value: "E", Known: map[string]string{"department": "Sales"},
			})
			require.NoError(t, err)
			assert.Equal(t, []string{"Eve"}, completion.Values)

			for _, call := range []struct{ tool, args, want string }{
				{"mcp__s__trigger_sampling_request", `{"prompt":"hello"}`, `You said.*hello`},
				{"mcp__s__trigger_elicitation_request", `{}`, `(?s)"name": "Ann".*stormy night.*"integer": 42`},
				{"mcp__s__trigger_url_elicitation", `{"url":"https://example.com"}`, `User completed`},
				{"mcp__s__get_roots_list", `{}`, `file:///project`},
			} {
				// The server adds these once it knows what the client offers.
				rig.Eventually(t, call.tool+" is listed", func() bool { return slices.Contains(rig.Names(host), call.tool) })
				assert.Regexp(t, call.want, rig.Text(t, host, call.tool, []byte(call.args)))
			}
			assert.Equal(t, 1, host.Status()[0].Starts)
		})
	}
}
