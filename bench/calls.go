package main

import (
	"encoding/json"
	"fmt"
)

// A work is one call: the kind and size of the result's text, and how much code goes with the arguments.
type work struct {
	kind       string
	size, sent int
}

var (
	small = work{kind: "small", size: 2}
	sizes = []struct {
		label string
		bytes int
	}{{"64 KiB", 64 << 10}, {"4 MiB", 4 << 20}}
)

func sending(bytes int) work { return work{small.kind, small.size, bytes} }

func (w work) text() string { return payload(w.kind, w.size) }

func (w work) arguments() json.RawMessage {
	args := fmt.Appendf(nil, `{"want":"%s %d"`, w.kind, w.size)
	if w.sent > 0 {
		args = fmt.Appendf(args, `,"file":%s`, encode(payload("code", w.sent)))
	}
	return append(args, '}')
}

// compareCalls times a call that ends with the result's text in hand.
func compareCalls(clients []client, floorName string, floor func(args json.RawMessage), kinds ...string) {
	var t table
	row := func(label string, w work, callers int) {
		args, want := w.arguments(), w.text()
		var contenders []contender
		for _, c := range clients {
			contenders = append(contenders, contender{c.name, c.peer, func() {
				if c.call(args) != want {
					panic(c.name + " returned the wrong text")
				}
			}})
		}
		t.row(label, callers, append(contenders, contender{name: floorName, work: func() { floor(args) }})...)
	}
	row("small call", small, 1)
	row("small call, 32 callers", small, 32)
	for _, size := range sizes {
		for _, kind := range kinds {
			row(size.label+" of "+kind, work{kind: kind, size: size.bytes}, 1)
		}
	}
	for _, size := range sizes {
		row(size.label+" of code as arguments", sending(size.bytes), 1)
	}
}

func stdioCalls() {
	compareOnStdio("server 1", "prose", "code", "json", "structured", "base64", "cjk", "escaped-cjk")
}

func statelessCalls() { compareOnStdio("stateless", "code", "json") }

func compareOnStdio(role string, kinds ...string) {
	clients := stdioClients(role)
	defer closeAll(clients)
	bare, stop := barePipe(role)
	defer stop()
	compareCalls(clients, "bare pipe", func(args json.RawMessage) { bare("tools/call", args) }, kinds...)
}

func listing() {
	var t table
	for _, count := range []int{332, 3320} {
		role := fmt.Sprint("server ", count)
		clients := stdioClients(role)
		bare, stop := barePipe(role)
		var contenders []contender
		for _, c := range clients {
			contenders = append(contenders, contender{c.name, c.peer, func() {
				if c.list() != count {
					panic(c.name + " lost tools")
				}
			}})
		}
		t.row(fmt.Sprintf("list %d tools", count), 1, append(contenders, contender{name: "bare pipe", work: func() { bare("tools/list", []byte("{}")) }})...)
		closeAll(clients)
		stop()
	}
}
