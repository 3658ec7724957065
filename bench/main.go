// Command bench measures mcpvisor beside its Go peers, in one run.
//
//	go run . [-only TEXT] [-cpuprofile FILE] [SECTION...]
//
// Without arguments it runs every section. Those on processes need Linux, and
// "cache" and "npx" need Node and `npm ci` in ../test/interop.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime/pprof"
	"slices"
)

var (
	only    = flag.String("only", "", "measure only the rows whose label holds this `text`")
	profile = flag.String("cpuprofile", "", "write a CPU profile to this `file`")
)

type section struct {
	name string
	run  func()
}

func sections() []section {
	return []section{
		{"calls", stdioCalls},
		{"stateless", statelessCalls},
		{"list", listing},
		{"http", httpCalls},
		{"gateway", gatewayCalls},
		{"cache", warmStart},
		{"profiles", manyProfiles},
		{"cli", commandLine},
		{"processes", processes},
		{"npx", directLaunch},
	}
}

func main() {
	if role := os.Getenv(roleVariable); role != "" {
		play(role)
		return
	}
	flag.Parse()
	wanted := flag.Args()
	for _, name := range wanted {
		if !slices.ContainsFunc(sections(), func(s section) bool { return s.name == name }) {
			fmt.Fprintf(os.Stderr, "there is no section %q\n", name)
			os.Exit(2)
		}
	}
	if *profile != "" {
		check(pprof.StartCPUProfile(must(os.Create(*profile))))
		defer pprof.StopCPUProfile()
	}
	for _, s := range sections() {
		if len(wanted) == 0 || slices.Contains(wanted, s.name) {
			fmt.Printf("\n## %s\n\n", s.name)
			s.run()
		}
	}
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}
