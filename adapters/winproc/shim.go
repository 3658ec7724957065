//go:build windows

package winproc

import (
	"context"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/adapters/internal/lookpath"
	"github.com/mcpvisor/mcpvisor/ports"
)

// maxShim is several times the size of any shim.
const maxShim = 8 << 10

// npm has two kinds of shim: its own npm.cmd and npx.cmd, and those that it
// writes for packages. Each is some setup, and then one line that runs a program.
var (
	ownSetup = anyLineOf(
		`SET "NODE_EXE=(%~dp0\\node\.exe|node)"`, `IF (NOT )?EXIST "%\w+%" \(`,
		`SET "NP[MX]_\w+_JS=((%~dp0|%%F)\\node_modules\\npm\\bin\\np[mx]-(cli|prefix)\.js|%NPM_PREFIX_\w+%)"`,
		`FOR /F "delims=" %%F IN \('CALL "%NODE_EXE%" "%NPM_\w+_JS%"( prefix -g)?'\) DO \(`,
	)
	ownRun = regexp.MustCompile(`^"%NODE_EXE%" "%(NP[MX])_CLI_JS%" %\*$`)

	packageSetup = anyLineOf(
		`GOTO start`, `:find_dp0`, `SET dp0=%~dp0`, `EXIT /b`, `:start`, `CALL :find_dp0`,
		`IF EXIST "%dp0%\\node\.exe" \(`, `\) ELSE \(`, `SET "_prog=(%dp0%\\node\.exe|node)"`, dropJS,
	)
	packageRun = regexp.MustCompile(`(?i)^(endLocal & goto #_undefined_# 2>NUL \|\| title %COMSPEC% & (?:` + dropJS + ` & )?` +
		`"%_prog%"((?: +-[\w=-]+)*) +)?"%dp0%\\([^"%]+)" +%\*$`)
)

const dropJS = `SET PATHEXT=%PATHEXT:;\.JS;=;%`

func anyLineOf(patterns ...string) *regexp.Regexp {
	return regexp.MustCompile(`(?i)^(|::.*|@ECHO OFF|SETLOCAL|\)|` + strings.Join(patterns, "|") + `)$`)
}

// withoutShim replaces an npm shim by what it would run, so that no argument
// passes through cmd.exe. A shim with a line of someone's own is left as it is.
func withoutShim(ctx context.Context, command ports.Command) (ports.Command, error) {
	setup, last := readBatch(command.Path)
	runs := func(run, known *regexp.Regexp) []string {
		if slices.ContainsFunc(setup, func(line string) bool { return !known.MatchString(line) }) {
			return nil
		}
		return run.FindStringSubmatch(last)
	}
	home := filepath.Dir(command.Path)

	if match := runs(ownRun, ownSetup); match != nil {
		node, err := withNode(command, home)
		if err != nil {
			return ports.Command{}, err
		}
		script, err := npmScript(ctx, node, home, strings.ToLower(match[1])+"-cli.js")
		node.Args = append([]string{script}, node.Args...)
		return node, err
	}
	if match := runs(packageRun, packageSetup); match != nil {
		needsNode, flags, target := match[1] != "", strings.Fields(match[2]), filepath.Join(home, match[3])
		if needsNode {
			command.Args = slices.Concat(flags, []string{target}, command.Args)
			return withNode(command, home)
		}
		return withProgram(command, target)
	}
	return command, nil
}

// readBatch returns the trimmed lines of a batch file that is small enough to be a shim.
func readBatch(path string) (setup []string, last string) {
	if info, err := os.Stat(path); err != nil || !isBatch(path) || info.Size() > maxShim {
		return nil, ""
	}
	text, _ := os.ReadFile(path) // cmd.exe will say why it cannot be read
	for line := range strings.Lines(strings.TrimSpace(string(text))) {
		setup, last = append(setup, last), strings.TrimSpace(line)
	}
	return setup, last
}

// withNode prefers the node beside the shim, as the shims do.
func withNode(command ports.Command, home string) (ports.Command, error) {
	if node, ok := lookpath.In([]string{home}, "node.exe"); ok {
		return withProgram(command, node)
	}
	return withProgram(command, "node")
}

func withProgram(command ports.Command, program string) (ports.Command, error) {
	command.Path = program
	return lookpath.Resolve(command)
}

// npmScript finds one of npm's scripts. As in npm's shims, a globally installed
// npm wins over the one that came with node.
func npmScript(ctx context.Context, node ports.Command, home, name string) (string, error) {
	const bin = `node_modules\npm\bin`
	node.Args = []string{filepath.Join(home, bin, "npm-prefix.js")}
	if !exists(node.Args[0]) { // older versions
		node.Args = []string{filepath.Join(home, bin, "npm-cli.js"), "prefix", "-g"}
	}
	prefix, err := runErrand(ctx, node)
	if global := filepath.Join(strings.TrimSpace(prefix.Stdout), bin, name); filepath.IsAbs(global) && exists(global) {
		return global, err
	}
	return filepath.Join(home, bin, name), err
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
