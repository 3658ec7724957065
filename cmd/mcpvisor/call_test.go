//go:build linux || darwin

package main

import (
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func TestCallStartsOnlyItsServer(t *testing.T) {
	u := newUser(t)
	u.add("my-db", "", testserver.Options{Stateless: true})
	u.add("mcp", "", testserver.Options{})
	for i, name := range []string{"mcp__files__read", "files__read", "my-db__read", "mcp__read"} {
		assert.Equal(t, outcome{0, "hello", ""}, u.run("call", name, `{"key":"hello"}`), name)
		assert.Len(t, u.ledger.Entries("start"), i+1)
	}
	u.assertServersGone()
}

func TestCallOutcomes(t *testing.T) {
	u := newUser(t)
	const mixed = `{"content":[{"type":"text","text":"a"},{"type":"novel"}], "structuredContent":{"n":1.0},"_meta":{"k":1},"more":1}`
	const rendered = `a
["novel" block of an unknown form]
{"type":"novel"}
[structured content]
{"n":1.0}
[member "more"]
1`
	for _, tc := range []struct {
		args []string
		want outcome // stderr is a pattern for the whole of it
	}{
		{[]string{"files__read"}, outcome{0, "", ""}},
		{[]string{"files__read", `{"key":"\u001b[2J\r\n"}`}, outcome{0, "\x1b[2J\r\n", ""}},
		{[]string{"files__read", raw(mixed)}, outcome{0, rendered, ""}},
		{[]string{"files__read", `{"bytes":200000}`}, outcome{0, strings.Repeat("x", 200_000), ""}},
		{[]string{"files__read", raw(mixed), "--json"}, outcome{0, mixed + "\n", ""}},
		{[]string{"files__read", raw(`{"content":[],"structuredContent":{"n":1}}`)}, outcome{0, `{"n":1}`, ""}},
		{[]string{"files__read", raw(`{"content":[{"type":"text","text":"{ \"n\": 1 }"}],"structuredContent":{"n":1}}`)}, outcome{0, `{ "n": 1 }`, ""}},
		{[]string{"files__read", `{"key":"no","fail":true}`}, outcome{1, "no", "error: mcp__files__read reported an error\n"}},
		{[]string{"files__read", `{"key":"a\nb\u001b","refuse":-5}`}, outcome{1, "", `error: .*-5: a\\nb\\u001b; data: .*12345678901234567890}\n`}},
		{[]string{"files__wirte"}, outcome{2, "", "error: .*\nDid you mean this\\?\n\tfiles__write\n"}},
		{[]string{"files__write", `{"key":"once","exit":true}`}, outcome{4, "", "error: .*may have run.*out of cheese.*\n"}},
	} {
		got := u.run(append([]string{"call"}, tc.args...)...)
		assert.Equal(t, outcome{tc.want.code, tc.want.stdout, got.stderr}, got, tc.args)
		assert.Regexp(t, "^"+tc.want.stderr+"$", got.stderr)
	}
	assert.Equal(t, []string{"once"}, u.ledger.Entries("write"))
}

func TestCallToAServerThatCannotStart(t *testing.T) {
	u := newUser(t)
	got := u.run("call", "a__b", "-c", u.write("a.yaml", "mcp_servers: {a: {command: ./missing}}"))
	assert.Equal(t, 1, got.code)
	assert.Regexp(t, "^error: .*did not run.*missing.*\nnote: 'mcpvisor doctor'.*\n$", got.stderr)
}

func TestCallReadsStdin(t *testing.T) {
	u := newUser(t)
	const arguments = "{\"key\":\"é日\"}\r\n"
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(arguments)
	require.NoError(t, err)
	for _, input := range []string{arguments, "\uFEFF" + arguments, wide} {
		p := u.command("call", "files__read", "-")
		p.Stdin = strings.NewReader(input)
		assert.Equal(t, outcome{0, "é日", ""}, p.finish())
	}

	p := u.command("call", "a__b", "-", "-c", u.write("small.yaml", "mcp_servers: {}\nsettings: {limits: {message_mb: 1}}"))
	p.Stdin = strings.NewReader(strings.Repeat("x", 2<<20))
	assert.Equal(t, outcome{2, "", "error: the arguments are larger than 1048576 bytes (settings.limits.message_mb)\n"}, p.finish())
}

func TestCallNeedsApproval(t *testing.T) {
	u := newUser(t)
	u.add("files", "untrusted", testserver.Options{})
	got := u.run("call", "files__write", `{"key":"unasked"}`)
	assert.Equal(t, 3, got.code)
	assert.Contains(t, got.stderr, "--yes")
	assert.Equal(t, outcome{0, "flag", ""}, u.run("call", "files__write", `{"key":"flag"}`, "--yes"))

	for keys, want := range map[string]int{"o\n": 0, "n\n": 3, ctrlC: 130} {
		p := u.command("call", "files__write", "-")
		p.Stdin = strings.NewReader(`{"key":"asked"}`)
		code, screen := p.onTerminal(80, keys)
		assert.Equal(t, want, code, screen)
		assert.Contains(t, screen, `"key": "asked"`)
		assert.Equal(t, want == 3, strings.Contains(screen, "you did not approve it"), screen)
	}
	assert.Equal(t, []string{"flag", "asked"}, u.ledger.Entries("write"))
}

func TestCallOnATerminal(t *testing.T) {
	code, screen := newUser(t).command("call", "files__read", `{"key":"\u001b[2J\u202e","steps":2}`).onTerminal(80, "")
	assert.Zero(t, code)
	assert.Contains(t, screen, " 50% step")
	assert.True(t, strings.HasSuffix(screen, "\r\x1b[K"+`\u001b[2J\u202e`+"\n"), "%q", screen)
}

func TestSignalDuringACall(t *testing.T) {
	u := newUser(t)
	p := u.command("call", "files__write", `{"key":"slow","stubborn":true,"deaf":true,"sleepMs":100000}`)
	require.NoError(t, p.Start())
	u.await("write")
	require.NoError(t, p.Process.Signal(os.Interrupt))
	got := p.finish()
	assert.Equal(t, 4, got.code)
	assert.Contains(t, got.stderr, "was interrupted, and may have run")
	u.assertServersGone()
}

func TestSignalDuringAStart(t *testing.T) {
	for _, args := range [][]string{{"tools"}, {"doctor"}, {"call", "files__read"}} {
		t.Run(args[0], func(t *testing.T) {
			u := newUser(t)
			u.add("files", "", testserver.Options{StartDelayMS: 100_000})
			p := u.command(args...)
			require.NoError(t, p.Start())
			u.await("start")
			require.NoError(t, p.Process.Signal(syscall.SIGTERM))
			assert.Equal(t, outcome{143, "", ""}, p.finish())
			u.assertServersGone()
		})
	}
}

func TestReaderOfStdoutLeavesOrStalls(t *testing.T) {
	u := newUser(t)
	for want, disturb := range map[int]func(*process, *os.File) error{
		141: func(_ *process, reader *os.File) error { return reader.Close() },
		143: func(p *process, _ *os.File) error { return p.Process.Signal(syscall.SIGTERM) },
	} {
		reader, writer, err := os.Pipe()
		require.NoError(t, err)
		t.Cleanup(func() { _ = reader.Close() })
		p := u.command("call", "files__read", `{"bytes":2000000,"stubborn":true,"deaf":true}`)
		p.Stdout = writer
		require.NoError(t, p.Start())
		require.NoError(t, writer.Close())
		_, err = reader.Read(make([]byte, 1))
		require.NoError(t, err)
		require.NoError(t, disturb(p, reader))
		assert.Equal(t, outcome{want, "", ""}, p.finish())
		u.assertServersGone()
	}
}
