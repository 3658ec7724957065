package pkgrun

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/internal/lookpath"
)

func TestWhichSpecsRunDirectly(t *testing.T) {
	m := newMachine(t)
	in := m.install("a@1.0.0")
	p, err := m.launch(t.Context(), "npx a@1.0.0")
	require.NoError(t, err)
	assert.Equal(t, []string{in.path("node_modules/.bin"), m.path("bin")}, lookpath.Path(commandOf(p).Env))

	m.install("a")
	assert.Equal(t, "npx a", m.run("npx a"))
	m.elapsed = 23 * time.Hour
	assert.Equal(t, "serve -x", m.run("npx -y a -x"))
	m.elapsed = 25 * time.Hour
	assert.Equal(t, "npx a", m.run("npx a"))
	assert.Equal(t, "serve", m.run("npx a"))
	assert.Equal(t, "serve", m.run("npx a@1.0.0"))

	for _, spec := range []string{"a@latest", "a@^1.0.0", "a@2.0.0", "b@npm:a@1.0.0"} {
		m.install(spec)
		m.run("npx " + spec)
		assert.Equal(t, "npx "+spec, m.run("npx "+spec))
	}
	assert.Equal(t, "npx --offline a", m.run("npx --offline a"))
}

func TestDoubtIsLeftToNpx(t *testing.T) {
	for name, spoil := range map[string]func(*machine, install){
		"KeepRunner":    func(m *machine, _ install) { m.cmd.KeepRunner = true },
		"local package": func(m *machine, _ install) { m.write("node_modules/a/package.json", "{}") },
		"local bin":     func(m *machine, _ install) { m.program("project/node_modules/.bin/serve") },
		"own bin":       func(m *machine, _ install) { m.write("project/package.json", `{"bin":{"a":"x"}}`) },
		"workspaces":    func(m *machine, _ install) { m.write("package.json", `{"workspaces":[]}`) },
		"global":        func(m *machine, _ install) { m.program("global/bin/serve"); m.program("bin/serve") },
		"registry":      func(m *machine, _ install) { m.write("project/.npmrc", "registry=http://127.0.0.1:1") },
		"cache":         func(m *machine, _ install) { m.cmd.Env = append(m.cmd.Env, "NPM_CONFIG_CACHE=~/other") },
		"node options":  func(m *machine, _ install) { m.write(".npmrc", "node-options=--x") },
		"no link":       func(m *machine, in install) { require.NoError(m, os.RemoveAll(in.path("node_modules/.bin"))) },
		"no dependency": func(m *machine, in install) { require.NoError(m, os.RemoveAll(in.path("node_modules/dep"))) },
		"several bins": func(m *machine, in install) {
			m.write(in.path("node_modules/a/package.json"), `{"version":"1.0.0","bin":{"serve":"x","a":"y"}}`)
		},
		"half an update": func(m *machine, in install) {
			m.write(in.path("node_modules/dep/package.json"), `{"version":"2.0.0"}`)
			require.NoError(m, os.Chtimes(in.path("node_modules/dep/package.json"), time.Time{}, time.Now().Add(time.Minute)))
		},
	} {
		for _, spec := range []string{"a", "a@1.0.0"} {
			t.Run(name+" "+spec, func(t *testing.T) {
				m := newMachine(t)
				in := m.install(spec)
				m.run("npx " + spec)
				require.Equal(t, "serve", m.run("npx "+spec))
				spoil(m, in)
				assert.Equal(t, "npx "+spec, m.run("npx "+spec))
			})
		}
	}
}

func TestFirstInstallsTakeTurns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		failing, err := m.launch(t.Context(), "npx a")
		require.NoError(t, err)
		brief, cancel := context.WithTimeout(t.Context(), time.Minute)
		defer cancel()
		_, err = m.launch(brief, "npx -y a")
		require.ErrorIs(t, err, context.DeadlineExceeded)
		assert.Equal(t, "npx b", m.run("npx b"))
		require.NoError(t, failing.Stop())

		first, err := m.launch(t.Context(), "npx a")
		require.NoError(t, err)
		second := make(chan string, 1)
		go func() { second <- m.run("npx a") }()
		synctest.Wait()
		require.Empty(t, second)
		m.install("a")
		first.Active()
		assert.Equal(t, "serve", <-second)
		assert.Zero(t, testing.AllocsPerRun(10, first.Active))
	})
}

func TestASilentServerHoldsUpNoOneOnceInstalled(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMachine(t)
		silent, err := m.launch(t.Context(), "npx a@latest")
		require.NoError(t, err)
		in := m.install("a@latest")
		assert.Equal(t, "npx a@latest", m.run("npx a@latest"))
		require.NoError(t, silent.Stop())
		m.run("npx a@latest")
		assert.FileExists(t, in.path("package.json"))
	})
}

func TestAnUnfinishedInstallIsSetAsideOnceItsNpmIsDead(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, began := newMachine(t), time.Now()
		in := m.install("a")
		require.NoError(t, os.Remove(in.path("node_modules/.package-lock.json")))
		require.NoError(t, os.Mkdir(in.path(npmLock), 0o700))
		require.NoError(t, os.Chtimes(in.path(npmLock), began, began))

		assert.Equal(t, "npx a", m.run("npx a"))
		assert.Greater(t, time.Since(began), abandonedAfter)
		assert.NoDirExists(t, string(in))
		assert.DirExists(t, string(in)+".unfinished")
	})
}

func TestNpmrcVariablesAreReadAsNpmDoes(t *testing.T) {
	m := newMachine(t)
	m.cmd.Env = append(m.cmd.Env, "SET=v")
	for text, want := range map[string]string{
		"a${SET}b": "avb", "${SET?}": "v", "a${UNSET?}": "a", "${UNSET}": "${UNSET}", "a$SET": "a$SET",
	} {
		m.write(".npmrc", "tag="+text)
		assert.Equal(t, want, readNpmSettings(m.cmd, nil).values["tag"], text)
	}
}
