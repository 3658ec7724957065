package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"runtime/debug"
	"time"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain"
)

// manyProfiles measures a host of dormant servers.
func manyProfiles() {
	row := figures()
	row("1,000 profiles of 10 dormant servers, with the same 30 tools in each profile", "%s", dormantProfiles(cannedCache{page: toolList(30)}, 30))
	row("The same with 5 tools, which differ in every profile", "%s", dormantProfiles(cannedCache{page: toolList(5), distinct: true}, 5))
}

func dormantProfiles(cache cannedCache, tools int) string {
	const profiles, each = 1000, 10
	ctx := context.Background()
	debug.FreeOSMemory()
	resident := func() float64 { return float64(sum([]int{os.Getpid()}, "status", "VmRSS")) * 1024 / 1e6 }
	before := resident()

	host := newHost(nil, mcpvisor.WithToolCache(cache))
	defer func() { check(host.Close()) }()
	config := mcpvisor.Config{Servers: copies(each, self("server 1"), mcpvisor.Policy{Lazy: true})}
	took := timed(func() {
		for i := range profiles {
			profile := must(host.AddProfile(fmt.Sprint("user", i), config, mcpvisor.ProfileOptions{LocalServers: true}))
			if check(profile.Start(ctx)); len(profile.Tools()) != each*tools {
				panic("a profile lacks tools")
			}
		}
	})
	debug.FreeOSMemory()
	return fmt.Sprintf("%.0f MB more resident, %d processes, started in %s", resident()-before, len(childrenOf(os.Getpid())), short(took))
}

// cannedCache spares the 10,000 launches that would warm a real cache. Like a
// real one, it gives each server bytes of its own.
type cannedCache struct {
	page     []byte
	distinct bool
}

func (c cannedCache) Load(_ context.Context, key domain.CacheKey) (*domain.Snapshot, error) {
	listing := domain.Listing{Member: "tools", Limits: domain.Settings{}.WithDefaults().Limits}
	page := bytes.Clone(c.page)
	if c.distinct {
		page = bytes.Replace(page, []byte("tool_1"), []byte(key.Profile), 1)
	}
	_, err := listing.Add(page, nil)
	return &domain.Snapshot{Definitions: listing.Items, ListedAt: time.Now()}, err
}

func (cannedCache) Store(context.Context, domain.CacheKey, *domain.Snapshot) error {
	panic("a server was launched")
}

func (cannedCache) Lock(context.Context, domain.CacheKey) (func(), error) { panic("the cache missed") }
