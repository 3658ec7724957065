// Command openai is an agent loop on OpenAI's SDK, with the tools of an MCP config.
package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"os"

	"github.com/openai/openai-go/v4"

	"github.com/mcpvisor/mcpvisor"
)

const maxTurns = 20

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: openai CONFIG PROMPT")
	}
	if err := run(context.Background(), os.Args[1], os.Args[2]); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context, configFile, prompt string) error {
	cfg, err := mcpvisor.LoadConfig(configFile)
	if err != nil {
		return err
	}
	host, err := mcpvisor.New(cfg)
	if err != nil {
		return err
	}
	defer host.Close()
	if err := host.Start(ctx); err != nil {
		return err
	}
	client := openai.NewClient() // reads OPENAI_API_KEY
	answer, err := converse(ctx, &client.Chat.Completions, host, prompt)
	fmt.Println(answer)
	return err
}

// converse runs the tools that the model asks for until it answers.
func converse(ctx context.Context, model *openai.ChatCompletionService, host *mcpvisor.Host, prompt string) (string, error) {
	tools := mcpvisor.ForDialect(host, mcpvisor.OpenAIStrict)
	request := openai.ChatCompletionNewParams{
		Model:    openai.ChatModelGPT6Sol,
		Messages: []openai.ChatCompletionMessageParamUnion{openai.UserMessage(prompt)},
	}
	for range maxTurns {
		request.Tools = definitions(tools) // the catalog can change between turns
		reply, err := model.New(ctx, request)
		if err != nil {
			return "", err
		}
		if len(reply.Choices) == 0 {
			return "", errors.New("the model sent no reply")
		}
		message := reply.Choices[0].Message
		if len(message.ToolCalls) == 0 {
			return message.Content, nil
		}
		request.Messages = append(request.Messages, message.ToParam())

		inDoubt := false
		for _, call := range message.ToolCalls {
			// The calls after one in doubt may count on it, so they wait for the model's next look.
			text := "Not run, since an earlier call's outcome is unknown."
			if !inDoubt {
				result, err := tools.Call(ctx, call.Function.Name, json.RawMessage(call.Function.Arguments))
				if inDoubt = errors.Is(err, mcpvisor.ErrOutcomeUnknown); err != nil {
					text = err.Error() // says whether the tool may have run, and what to do next
				} else {
					text = host.Render(call.Function.Name, result)
				}
			}
			request.Messages = append(request.Messages, openai.ToolMessage(text, call.ID))
		}
	}
	return "", fmt.Errorf("no answer after %d turns", maxTurns)
}

// definitions passes the schemas as raw JSON, since a map would lose the order
// of their properties, in which the model writes its arguments.
func definitions(tools mcpvisor.DialectView) (params []openai.ChatCompletionToolUnionParam) {
	for _, tool := range tools.Tools() {
		function := openai.FunctionDefinitionParam{Name: tool.Name, Description: openai.String(tool.Description), Strict: openai.Bool(true)}
		function.SetExtraFields(map[string]any{"parameters": tool.InputSchema})
		params = append(params, openai.ChatCompletionFunctionTool(function))
	}
	return params
}
