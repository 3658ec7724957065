package container_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container"
	"github.com/mcpvisor/mcpvisor/ports"
)

func command(line string) ports.Command {
	words := strings.Fields(line)
	return ports.Command{Path: words[0], Args: words[1:]}
}

func TestLabel(t *testing.T) {
	for _, c := range []struct {
		line, flags string // a ^ marks where the label goes
		volumes     bool
	}{
		{"docker run ^ -i --rm image", "", true},
		{"/usr/bin/podman container run ^ -it image run --rm --root /x", "", false},
		{"Docker.exe run ^ --name run --cidfile id -l a=b -d --rm=false image", "", false},
		{"docker run ^ -ie --rm image", "", false},
		{"docker run ^ -eA -v/a:/b --rm=true -- image", "", true},
		{"docker -D --context run --tlsverify run ^ image", "-D --context run --tlsverify", false},
		{"docker -Dl debug -Hunix:///s --config=/c container run ^ image", "-Dl debug -Hunix:///s --config=/c", false},
		{"docker run ^ --runtime runsc --storage-opt size=1G image", "", false},
		{"podman -r --noout --out file -c far run ^ image", "-r -c far", false},
		{"podman --root /a container --runroot /b run ^ -i --runtime=runc -c 2 image", "--root /a --runroot /b --runtime=runc", false},
		{"podman-remote run ^ --name", "", false},
	} {
		cmd := command(strings.Replace(c.line, "^", "", 1))
		args, claim, ok := container.Label(cmd, "x")
		require.True(t, ok, c.line)
		assert.Equal(t, command(strings.Replace(c.line, "^", "--label mcpvisor.tree=x", 1)).Args, args)
		assert.Equal(t, c.flags, strings.Join(claim.Flags, " "), c.line)
		assert.Equal(t, c.volumes, claim.Volumes, c.line)
	}
}

func TestCommandsThatRunNoContainer(t *testing.T) {
	for _, line := range []string{
		"docker", "docker -H", "docker container", "docker exec -i box run", "docker compose run server",
		"docker mcp gateway run", "docker --context run ps", "podman start -ai run", "uv run server", "docker-mcp run",
	} {
		_, _, ok := container.Label(command(line), "x")
		assert.False(t, ok, line)
	}
}

func TestClaimHoldsOnlyWhatTheEngineNeeds(t *testing.T) {
	cmd := command("podman --url ssh://me:pw@far:22/s --url=ssh://me@far:22/run/user@1 run -e TOKEN=t image")
	cmd.Env = []string{
		"TOKEN=t", "DOCKER_HUB_TOKEN=t", "XDG_RUNTIME_DIR=/run/a@b", "PATH=/bin:/opt/node@22", "CONTAINER_PASSPHRASE=pw",
		"CONTAINER_HOST=ssh://me:p@w=@far/s", "https_proxy=me:pw@proxy:3128", "HTTP_PROXY=http://me:/pw@proxy",
	}
	_, claim, _ := container.Label(cmd, "x")
	stored := container.WithoutSecrets(claim)
	assert.Equal(t, cmd.Env[2:], claim.Env)
	assert.Equal(t, cmd.Args[:3], claim.Flags)
	assert.Equal(t, []string{
		"XDG_RUNTIME_DIR=/run/a@b", "PATH=/bin:/opt/node@22",
		"CONTAINER_HOST=ssh://me@far/s", "https_proxy=me@proxy:3128", "HTTP_PROXY=http://me@proxy",
	}, stored.Env)
	assert.Equal(t, []string{"--url", "ssh://me@far:22/s", cmd.Args[2]}, stored.Flags)
}
