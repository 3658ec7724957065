package mcpvisor_test

import (
	"errors"
	"fmt"
	"net"
	"net/netip"
	"syscall"

	"github.com/mcpvisor/mcpvisor"
)

var userID string

var publicOnly = &net.Dialer{Control: func(_, address string, _ syscall.RawConn) error {
	if ip := netip.MustParseAddrPort(address).Addr().Unmap(); !ip.IsGlobalUnicast() || ip.IsPrivate() {
		return errors.New("only public addresses are allowed")
	}
	return nil
}}

func ExampleHost_AddProfile() {
	profile, err := host.AddProfile(userID, cfg, mcpvisor.ProfileOptions{
		Identity: mcpvisor.IdentityHeader{Name: "X-User", FromProfile: true},
		Sockets:  publicOnly,
	})
	check(err)
	check(profile.Start(ctx))
	fmt.Println(len(profile.Tools()), "tools")
}

func ExampleHost_WatchConfig() {
	go func() { check(host.WatchConfig(ctx, "mcp.json")) }()
}
