package posixproc_test

import (
	"crypto/rand"
	"fmt"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/posixproc"
	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/tree"
	"github.com/mcpvisor/mcpvisor/domain"
)

// A kind is a way to start a descendant called "target".
type kind struct {
	script string
	// needsNote is set if only a census can tie it to a server that has gone.
	needsNote bool
	// then is done to it once it runs.
	then func(*testing.T, yard, tree.Identity)
}

var kinds = map[string]kind{
	"child":                 {script: "target 600 &"},
	"ignores SIGTERM":       {script: "(trap '' TERM; exec target 600) &"},
	"setsid":                {script: "setsid target 600 &"},
	"daemon":                {script: "(trap '' TERM; setsid target 600 &)"},
	"bare orphan":           {script: "(env -i ./target 600 &)"},
	"bare orphan of setsid": {script: "setsid sh -c '(env -i ./target 600 &); exec sleep 600' &", needsNote: true},
	"bare setsid":           {script: "env -i setsid ./target 600 &", needsNote: true},
	"stopped": {script: "setsid target 600 &", then: func(_ *testing.T, _ yard, id tree.Identity) {
		send(id, syscall.SIGSTOP)
	}},
	"sheds everything": {
		script: "(env -i setsid ./target 600 & exec parent 600) &", needsNote: true,
		then: func(t *testing.T, y yard, _ tree.Identity) {
			send(y.await(t, "parent", 1)[0], syscall.SIGKILL)
			y.await(t, "parent", 0)
		},
	},
}

type ending struct {
	tail string
	end  func(h *host, stateDir string)
}

func stop(h *host, _ string)     { h.do("stop") }
func killHost(h *host, _ string) { h.kill() }

var endings = map[string]ending{
	"stop":                    {cooperative, stop},
	"stop of stubborn server": {stubborn, stop},
	"crash":                   {cooperative, func(h *host, _ string) { h.do("crash"); h.do("stop") }},
	"host killed":             {cooperative, killHost},
	"host of stubborn killed": {stubborn, killHost},
	"host and guardian killed": {cooperative, func(h *host, stateDir string) {
		h.killWithGuardian()
		require.NoError(h.t, posixproc.New(posixproc.Options{StateDir: stateDir}).Sweep())
	}},
}

func TestEveryDescendantEndsAndNothingElse(t *testing.T) {
	t.Parallel()
	cells := newCrowd(t)
	defer cells.Wait()
	for kindName, kind := range kinds {
		for endingName, ending := range endings {
			cells.run(kindName+"/"+endingName, func(t *testing.T) { testCell(t, kind, ending) })
		}
	}
}

func testCell(t *testing.T, kind kind, ending ending) {
	y, users, stateDir := newYard(t), newYard(t), t.TempDir()
	target := y.alias(t, "target")
	y.alias(t, "parent")
	y.script(t, "xdg-open", "#!/bin/sh\ncd "+string(users)+"; target 600 &")
	h := startHost(t, plan{StateDir: stateDir, Command: y.server("exec >/dev/null 2>&1; xdg-open page\n" + kind.script + ending.tail)})
	h.do("guarded")
	g := guardianOf(t, h.cmd.Process.Pid)

	bystander := exec.Command(target, "600")
	bystander.Dir, bystander.SysProcAttr = string(users), &syscall.SysProcAttr{Setsid: true}
	hostID, err := tree.Identify(h.cmd.Process.Pid)
	require.NoError(t, err)
	bystander.Env = []string{tree.MarkerVar + "=" + tree.NewID(hostID, rand.Text())}
	require.NoError(t, bystander.Start())
	t.Cleanup(func() { _ = bystander.Process.Kill(); _ = bystander.Wait() })

	others := users.await(t, "target", 2)
	id := y.await(t, "target", 1)[0]
	if kind.needsNote {
		awaitNoted(t, stateDir, id, func() { h.do("active") })
	}
	if kind.then != nil {
		kind.then(t, y, id)
	}

	ending.end(h, stateDir)
	eventually(t, "the guardian has gone", g.Gone)
	assert.Empty(t, y.processes(""))
	requireUntouched(t, others...)
}

// A busy machine makes some attempts late; a wrong ladder makes all of them.
func TestKilledHostAtDefaultTimeout(t *testing.T) {
	t.Parallel()
	var late []time.Duration
	for range 6 {
		y := newYard(t)
		cmd := y.server("trap '' TERM; sleep 600 &" + stubborn)
		cmd.Stop = domain.StopRule{}.WithDefaults()
		h := startHost(t, plan{Command: cmd})
		h.do("guarded")
		y.await(t, "sleep", 2)
		g := guardianOf(t, h.cmd.Process.Pid)

		killed := time.Now()
		h.kill()
		eventually(t, "the guardian has gone", g.Gone)
		took := time.Since(killed)
		require.Empty(t, y.processes(""))
		require.GreaterOrEqual(t, took, 3*time.Second)
		if took <= 3500*time.Millisecond {
			return
		}
		late = append(late, took)
	}
	t.Errorf("no attempt was done in 3.5 s: %v", late)
}

func TestHostsKilledAtRandomMoments(t *testing.T) {
	t.Parallel()
	y, stateDir := newYard(t), t.TempDir()
	outer := tree.MarkerVar + "=" + rand.Text() // reaches the guardians too
	marked := y.server("(setsid sleep 600 &); env -i sleep 600 &" + stubborn)
	bare := y.server("")
	bare.Path, bare.Args = "env", []string{"-i", "sleep", "600"}

	// Kills are spread over the time that this machine takes for the launches.
	h := startHost(t, plan{StateDir: stateDir, Command: marked, Servers: 3}, outer)
	begun := time.Now()
	h.do("guarded")
	span := min(2*time.Since(begun), 60*time.Millisecond)
	h.kill()

	const moments = 200
	random := mathrand.New(mathrand.NewPCG(1, 2))
	hosts := &crowd{t: t, seats: make(chan struct{}, 4)}
	for i := range moments {
		p, delay := plan{Command: marked, Servers: 3}, time.Duration(random.Int64N(int64(span)))
		if i%2 == 0 {
			p.Command, p.StateDir = bare, stateDir
		}
		hosts.run(fmt.Sprint(i), func(t *testing.T) {
			h := startHost(t, p, outer)
			time.Sleep(delay)
			h.kill()
		})
	}
	hosts.Wait()
	eventually(t, "guardians and servers have gone", func() bool {
		return len(living(func(pid int) bool { return strings.Contains(procFile(pid, "environ"), outer) })) == 0
	})
	y.await(t, "", 0)
}

func TestLadder(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	cmd := y.server(`trap 'sleep 0.05 && echo cleaned up; exit 7' TERM; cat; echo end of input; sleep 600 & wait`)
	cmd.Stop.Timeout = 3 * time.Second
	p := launch(t, posixproc.New(posixproc.Options{}), cmd)
	y.await(t, "cat", 1)

	begun := time.Now()
	require.NoError(t, p.Stop())
	assert.GreaterOrEqual(t, time.Since(begun), time.Second)
	assert.Equal(t, "exit status 7", p.ExitStatus())
	assert.Equal(t, "end of input\ncleaned up\n", readAll(t, p.Stdout()))
}

func TestStoppedProcessGetsToHandleSIGTERM(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	cmd := y.server(`sh -c 'trap "touch handled; exit" TERM; kill -STOP $$' &` + cooperative)
	cmd.Stop.Timeout = patience
	p := launch(t, posixproc.New(posixproc.Options{}), cmd)
	y.await(t, "cat", 1)
	child := y.await(t, "sh", 1)[0]
	eventually(t, "it stops", func() bool { return strings.Contains(procFile(child.PID, "status"), "(stopped)") })

	require.NoError(t, p.Stop())
	assert.FileExists(t, y.path("handled"))
}

func TestTreeThatKeepsForking(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	cmd := y.server("trap '' TERM; for f in 1 2 3; do (for i in $(seq 100); do env -i setsid sleep 600 & sleep 0.002; done; wait) & done; touch up; wait")
	cmd.Stop.Timeout = 10 * time.Millisecond
	p := launch(t, posixproc.New(posixproc.Options{}), cmd)
	eventually(t, "it runs", y.has("up"))
	require.NoError(t, p.Stop())
	assert.Empty(t, y.processes(""))
}

func TestHostThatAdoptsOrphansKeepsNoZombies(t *testing.T) {
	t.Parallel()
	checkNoZombies(t, exec.Command(self(t)))
}

func checkNoZombies(t *testing.T, host *exec.Cmd) {
	y := newYard(t)
	h := startHostAs(t, host, plan{Adopts: true, Command: y.server("sleep 600 & setsid sleep 600 & (trap '' TERM; setsid sleep 600 &)" + stubborn)})
	descendants := y.await(t, "sleep", 4)

	h.do("stop")
	for _, id := range descendants {
		now, _ := tree.Identify(id.PID)
		assert.NotEqual(t, id, now, "it is still in the process table")
	}
}

func TestServersStopInParallel(t *testing.T) {
	t.Parallel()
	y, l := newYard(t), posixproc.New(posixproc.Options{})
	var stops []func() error
	for range 100 {
		stops = append(stops, launch(t, l, y.server(stubborn)).Stop)
	}
	y.await(t, "sleep", 100)

	begun := time.Now()
	var stopping sync.WaitGroup
	for _, stop := range stops {
		stopping.Go(func() { assert.NoError(t, stop()) })
	}
	stopping.Wait()
	assert.Less(t, time.Since(begun), 50*quick)
	assert.Empty(t, y.processes(""))
}

func TestMarkersNest(t *testing.T) {
	t.Parallel()
	y := newYard(t)
	inner := y.server("(setsid sleep 600 &)" + cooperative)
	inner.Stop.Scope = domain.KillGroup // so that only the outer host can end the daemon
	outer := y.server("exec " + self(t))
	outer.Env = append(outer.Env, plan{Command: inner}.env())
	p := launch(t, posixproc.New(posixproc.Options{}), outer)
	y.await(t, "sleep", 1)
	g := guardianOf(t, p.Info().PID)

	require.NoError(t, p.Stop())
	assert.Empty(t, y.processes(""))
	assert.True(t, g.Gone())
}

func TestSweep(t *testing.T) {
	t.Parallel()
	dead, alive, stateDir := newYard(t), newYard(t), t.TempDir()
	sweeper := posixproc.New(posixproc.Options{StateDir: stateDir})
	require.NoError(t, sweeper.Sweep())
	startHost(t, plan{StateDir: stateDir, Command: alive.server(stubborn)}).do("guarded")
	h := startHost(t, plan{StateDir: stateDir, Command: dead.server(stubborn), Servers: 2})
	h.do("guarded")
	left, kept := dead.await(t, "sleep", 2), alive.await(t, "sleep", 1)
	h.killWithGuardian()
	requireUntouched(t, left...)

	// Under another boot or namespace, the same numbers mean other processes.
	here, err := tree.Self()
	require.NoError(t, err)
	foreign := tree.Record{Host: tree.Host{Identity: tree.Identity{PID: 2, Start: 1}, Realm: "not " + here.Realm}, Root: kept[0]}
	foreign.ID = tree.NewID(foreign.Host.Identity, "x")
	dir := yard(stateDir + "/trees-v1")
	dir.script(t, "litter", "damaged")
	require.NoError(t, os.WriteFile(dir.path(foreign.ID), []byte(foreign.Encode()), 0o600))
	require.NoError(t, os.Chtimes(dir.path("litter"), time.Time{}, time.Now().AddDate(0, -2, 0)))

	require.NoError(t, sweeper.Sweep())
	assert.Empty(t, dead.processes(""))
	requireUntouched(t, kept...)
	assert.Len(t, records(stateDir), 2, "the living host's and the foreign one")
}
