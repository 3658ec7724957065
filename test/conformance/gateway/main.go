// Command gateway serves the MCP server at one URL through a gateway, for the
// conformance suite's server scenarios.
//
//	gateway UPSTREAM_URL LISTEN_ADDRESS
package main

import (
	"log"
	"net/http"
	"os"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
)

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: gateway UPSTREAM_URL LISTEN_ADDRESS")
	}
	config := mcpvisor.Config{Servers: map[string]mcpvisor.Server{"s": {
		Endpoint: mcpvisor.Endpoint{URL: os.Args[1]},
		Policy:   mcpvisor.Policy{Sampling: mcpvisor.SamplingRule{MaxPerMinute: 1000}},
	}}}
	host, err := mcpvisor.New(config, append(gateway.HostOptions(), mcpvisor.InMemory())...)
	if err != nil {
		log.Fatal(err)
	}
	// The scenarios call tools and prompts by their bare names.
	log.Fatal(http.ListenAndServe(os.Args[2], gateway.New(host, gateway.Options{Only: "s", TrustRoots: true})))
}
