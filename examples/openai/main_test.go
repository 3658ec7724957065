package main

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/openai/openai-go/v4"
	"github.com/openai/openai-go/v4/option"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/examples/internal/script"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func TestMain(m *testing.M) {
	testserver.Main()
	os.Exit(m.Run())
}

// calls is a reply with one call of the tool "save" for each set of arguments.
func calls(arguments ...string) string {
	var list []string
	for i, args := range arguments {
		list = append(list, fmt.Sprintf(`{"id":"call%d","type":"function","function":{"name":"mcp__notes__save","arguments":%q}}`, i, args))
	}
	return `{"choices":[{"message":{"role":"assistant","tool_calls":[` + strings.Join(list, ",") + `]}}]}`
}

func TestConverse(t *testing.T) {
	ledger := rig.Ledger(t)
	host := rig.Started(t, rig.Servers{"notes": {Endpoint: testserver.Options{Ledger: ledger, ExtraTools: []string{
		`{"name":"save","description":"Saves.","inputSchema":{"type":"object","properties":{"key":{"type":"string"},"show":{"type":"string"},"exit":{"type":"boolean"}}}}`,
	}}.Endpoint()}})
	model := script.NewModel(t,
		calls(`{"key":"first","show":"arguments","exit":null}`, `{"key":"crash","show":null,"exit":true}`, `{"key":"held","show":null,"exit":null}`),
		calls(`{"key":"again","show":null,"exit":null}`),
		`{"choices":[{"message":{"role":"assistant","content":"Saved."}}]}`,
	)
	// Unlike a client, a bare service takes nothing from the environment.
	service := openai.NewChatCompletionService(option.WithBaseURL(model.URL), option.WithHTTPClient(model.Client()))
	wantTools := mcpvisor.ForDialect(host, mcpvisor.OpenAIStrict).Definitions().JSON

	answer, err := converse(t.Context(), &service, host, "Save my notes.")
	require.NoError(t, err)
	assert.Equal(t, "Saved.", answer)
	assert.Equal(t, []string{"first", "crash", "again"}, ledger.Entries("save"))

	var request struct {
		Tools    json.RawMessage
		Messages []struct {
			Content string
			CallID  string `json:"tool_call_id"`
		}
	}
	require.NoError(t, json.Unmarshal(<-model.Requests, &request))
	assert.JSONEq(t, string(wantTools), string(request.Tools))
	assert.Regexp(t, `"key":.*"show":.*"exit":`, string(request.Tools))

	require.NoError(t, json.Unmarshal(<-model.Requests, &request))
	results := request.Messages[2:]
	require.Len(t, results, 3)
	assert.JSONEq(t, `{"key":"first","show":"arguments"}`, results[0].Content, "strict mode's null does not reach the server")
	assert.Contains(t, results[1].Content, "may have run")
	assert.Contains(t, results[2].Content, "Not run")
	assert.Equal(t, "call2", results[2].CallID)
}
