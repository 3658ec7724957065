package main

import (
	"bufio"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

const (
	locals, remotes = 100, 20
	remoteVariable  = "MCPVISOR_SOAK_REMOTES"
)

// A member is one server. A calm one is left alone, and must never fail.
type member struct {
	name   string
	calm   bool
	url    string
	ledger testserver.Ledger
	// edition and hidden are what reloads change: its endpoint, and its filter.
	edition int
	hidden  bool
}

type fleet struct {
	members     []*member // in the order of the host's status
	control     io.WriteCloser
	stopRemotes func()
}

func memberOf(dir string, i int) *member {
	name := fmt.Sprintf("s%03d", i)
	return &member{name: name, calm: i%5 < 2, ledger: testserver.Ledger(filepath.Join(dir, name+".ledger"))}
}

// newFleet starts the HTTP servers, in a process of their own so that they do not count as the host's.
func newFleet(dir string) *fleet {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env, cmd.Stderr = append(os.Environ(), remoteVariable+"="+filepath.Base(dir)), os.Stderr
	f, urls := &fleet{control: must(cmd.StdinPipe())}, bufio.NewScanner(must(cmd.StdoutPipe()))
	check(cmd.Start())
	f.stopRemotes = func() { check(f.control.Close()); check(cmd.Wait()) }
	for i := range locals + remotes {
		m := memberOf(dir, i)
		if i >= locals && urls.Scan() {
			m.url = urls.Text()
		}
		f.members = append(f.members, m)
	}
	return f
}

func (f *fleet) config() mcpvisor.Config {
	servers := map[string]mcpvisor.Server{}
	for i, m := range f.members {
		options := testserver.Options{Ledger: m.ledger, Stateless: i%3 == 0}
		var s mcpvisor.Server
		if !m.calm {
			s.Policy = mcpvisor.Policy{Timeout: time.Second, Breaker: mcpvisor.BreakerRule{Cooldown: 2 * time.Second}}
			switch i % 4 {
			case 0:
				s.Policy.Recycle.Idle = 500 * time.Millisecond
			case 1:
				s.Policy.Recycle.MaxLifetime = 30 * time.Second
			case 2:
				options.StderrBytes, options.Banner = 4<<10, []byte("noise\n")
			}
		}
		if m.hidden {
			s.Policy.Tools.Exclude = []string{"spare*"}
		}
		if s.Endpoint = (mcpvisor.Endpoint{URL: m.url, Headers: map[string]string{"Edition": fmt.Sprint(m.edition)}}); m.url == "" {
			s.Endpoint = options.Endpoint()
			s.Endpoint.Env["EDITION"], s.Endpoint.Stop.Timeout = fmt.Sprint(m.edition), 600*time.Millisecond
		}
		servers[m.name] = s
	}
	return mcpvisor.Config{Servers: servers}
}

// serveRemotes prints each server's URL, and then takes one fault a line until stdin ends.
func serveRemotes(folder string) {
	servers, sockets := map[string]*testserver.HTTP{}, map[string]*httptest.Server{}
	for i := locals; i < locals+remotes; i++ {
		m := memberOf(filepath.Join(os.TempDir(), folder), i)
		server := &testserver.HTTP{Ledger: m.ledger, Stateless: i%4 == 0, JSON: i%3 == 0, OldSSE: i%4 == 1}
		servers[m.name], sockets[m.name] = server, httptest.NewServer(server)
		fmt.Println(sockets[m.name].URL)
	}
	for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
		fault, name, _ := strings.Cut(lines.Text(), " ")
		switch server := servers[name]; fault {
		case "restart":
			server.Restart()
		case "proxy-error": // after the server has acted
			server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, serve func(http.ResponseWriter)) {
				if r.Method == http.MethodPost {
					serve(httptest.NewRecorder())
				}
				w.WriteHeader(http.StatusBadGateway)
			})
			time.AfterFunc(300*time.Millisecond, func() { server.Intercept(nil) })
		default:
			sockets[name].CloseClientConnections()
		}
	}
}
