package mcpvisor_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor"
)

var (
	ctx  = context.Background()
	cfg  mcpvisor.Config
	host *mcpvisor.Host
)

func check(err error) {
	if err != nil {
		log.Panic(err)
	}
}

func Example() {
	cfg, err := mcpvisor.LoadConfig("mcp.json")
	check(err)
	host, err := mcpvisor.New(cfg)
	check(err)
	defer host.Close()
	check(host.Start(ctx))
	fmt.Println(len(host.Tools()), "tools")
	res, err := host.Call(ctx, "mcp__files__read_text_file", json.RawMessage(`{"path":"go.mod"}`))
	check(err)
	fmt.Println(res.Text())
}

func ExampleNew() {
	cfg := mcpvisor.Config{Servers: map[string]mcpvisor.Server{
		"files": {
			Endpoint: mcpvisor.Endpoint{Command: "npx", Args: []string{"-y", "@modelcontextprotocol/server-filesystem", "."}},
			Policy:   mcpvisor.Policy{Trust: mcpvisor.Untrusted, Recycle: mcpvisor.RecycleRule{Idle: 10 * time.Minute}},
		},
	}}
	host, err := mcpvisor.New(cfg)
	check(err)
	defer host.Close()
}

func ExampleHost_Call() {
	res, err := host.Call(ctx, "mcp__tickets__create", json.RawMessage(`{"title":"Printer on fire"}`),
		mcpvisor.OnProgress(func(p mcpvisor.Progress) { fmt.Println(p.Done, "of", p.Total) }))
	switch {
	case errors.Is(err, mcpvisor.ErrOutcomeUnknown):
		fmt.Println("look before you try again:", err)
	case err != nil:
		fmt.Println(err) // fit to show to a model
	default:
		fmt.Println(res.Text(), res.IsError)
	}
}

var requested []struct {
	Name      string
	Arguments json.RawMessage
}

func ExampleOnQueued() {
	var calls sync.WaitGroup
	for _, call := range requested {
		placed, next := context.WithCancel(ctx)
		calls.Go(func() {
			defer next()
			fmt.Println(host.Call(ctx, call.Name, call.Arguments, mcpvisor.OnQueued(next)))
		})
		<-placed.Done()
	}
	calls.Wait()
}

func ExampleWithApprover() {
	approver := mcpvisor.ApproverFunc(func(_ context.Context, req mcpvisor.ApprovalRequest) (mcpvisor.Decision, error) {
		if req.Tool.NativeName == "create_directory" {
			return mcpvisor.AllowAlways, nil
		}
		return mcpvisor.Deny, nil
	})
	host, err := mcpvisor.New(cfg, mcpvisor.WithApprover(approver))
	check(err)
	defer host.Close()
}

func ExampleHost_Events() {
	for event := range host.Events(ctx) {
		switch event := event.(type) {
		case mcpvisor.StateChanged:
			fmt.Println(event.Server, "is", event.To, event.Reason)
		case mcpvisor.CatalogChanged, mcpvisor.EventsDropped:
			fmt.Println(len(host.Tools()), "tools")
		}
	}
}

var personAgrees func(diff string) bool

func ExampleClient_Accept() {
	server := host.Server("tickets")
	for _, change := range server.Withheld() {
		if personAgrees(change.Diff()) {
			check(server.Accept(ctx, change))
		}
	}
}
