package runner

import (
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// parse splits line at spaces; a ␣ stands for one within an argument.
func parse(line string) (_ Invocation, args []string, ok bool) {
	words := strings.Fields(line)
	for i := range words {
		words[i] = strings.ReplaceAll(words[i], "␣", " ")
	}
	inv, ok := Parse(words[0], words[1:])
	return inv, words[1:], ok
}

func TestPackages(t *testing.T) {
	for want, lines := range map[string][]string{
		"npm/a/": {
			"npx a", "npx -y a -p other --package other", "npx -- a", "npx a@latest", "npx a@^1.2.3", "npx a@1.2", "npx a@",
			"npx -p a cmd", "npx -p=a cmd", "npx --package=a -c cmd", "npx --registry http://r --loglevel warn -w ws a",
			"npx --audit a", "npx --provenance a", "npx --local a", "npm exec --audit a",
			"npx --regi http://r a", "npx --no-audit --global --unknown a", "npx --node-options --inspect a", "npx --@s:registry=http://r a",
			"/opt/node/bin/npx a", `C:\Program␣Files\nodejs\NPX.CMD a`, "cmd /c npx -y a", `cmd.exe /d /s /C "C:\my␣node\npx.cmd"␣-y␣a`,
			"npm exec a", "npm x -- a --package b", "npm --prefix /p exec cmd --package a", "npm exec -p a", "npm exec --yes true a",
			"npx other@npm:a", "npx npm:a", "bunx --bun a", "bun x -p a cmd", "bun --bun x a",
			"pnpm dlx --allow-build b a --package c", "pnpm --package=a -c dlx cmd", "pnpx a", "yarn dlx -q -p a cmd",
			"pn dlx a", "pnx a", "pnpm pm dlx a", "pnpm with current dlx a", "pnpm with 11 --package a dlx cmd", "pnpm recursive dlx a",
			"pnpm dlx --prefix d a", "pnpm --node-linker hoisted dlx a", "pnpx --env-file e --minimum-release-age 5 --store s a",
			"pnpm dlx --pack a cmd", "pnpm dlx --repo silent --use a", "pnpm dlx -cC d a", "pnpm dlx -Cd a", "pnpm dlx -package a cmd",
			"pnpm dlx --ignore-scripts true --color never a", "pnpm dlx --color a", "pnpm dlx -p a b", "pnpm dlx --config.dir=d a",
			"bunx --env-file e --minimum-release-age 5 a", "bun x --registry http://r --ca c --cafile f --cwd d a", "bunx -- -p a cmd",
			"bunx --trust -y a", "bunx a@npm:^1", "bunx other@npm:a", "pnpm dlx a@npm:^1",
			"yarn --cwd d dlx a", "yarn ./d dlx a", "yarn workspace w dlx a", "yarn dlx a@npm:latest", "yarn dlx other@npm:a@^1",
		},
		"npm/@anthropic-ai/claude-code/": {"bunx claude mcp serve"},
		"npm/typescript/5.0.0":           {"bun x tsc@5.0.0"},
		"npm/tsc/":                       {"bunx -p tsc cmd", "npx tsc"},
		"npm/pm/":                        {"pnpm dlx pm", "pnx pm"},
		"npm/a/ npm/b/":                  {"pnpm dlx --config.package=b a"},
		"npm/a/1.2.3":                    {"yarn dlx a@npm:1.2.3", "bunx a@npm:1.2.3", "pnx a@npm:1.2.3"},
		"npm/@s/a/1.2.3":                 {"npx @s/a@1.2.3", "npx @s/a@v1.2.3", "npx @s/a@=1.2.3+build", "npx @x/y@npm:@s/a@1.2.3"},
		"npm/Old.js/1.0.0-b.1":           {"npx Old.js@1.0.0-b.1"},
		"npm/a/ npm/b/2.0.0":             {"npx -p a -p ./local --package b@2.0.0 cmd", "yarn dlx -p a -p b@2.0.0 cmd"},
		"PyPI/my-tool/": {
			"uvx My_.Tool", "uvx my-tool@latest --from other", "uvx my-tool[a,b]>=1,<2", "uvx my-tool==1.*", "uvx my-tool==1,!=2",
			"uvx -p 3.12 my-tool", "uvx -qp 3.12 my-tool", "uvx -p3.12 my-tool", "uvx --from my-tool cmd", "uvx -- my-tool",
			"uvx --trusted-host h my-tool", "uvx --preview-feature f my-tool", "pipx run --backend uv --cooldown 7 my-tool",
			"pipx run --fetch-python missing --python-args x my-tool",
			"uv --directory d tool run --env-file .env --isolated my-tool", "uvx --with my-tool python@3.12",
			"uvx --from git+https://h/r --with my-tool cmd", "pipx run --python 3.12 my-tool --spec other",
			"pipx run --pip-args=--pre --sp my-tool cmd", "pipx -q run -i http://i -e my-tool", "pipx run --with my-tool --path script",
		},
		"PyPI/a/1.0rc1": {
			"uvx a@1.0rc1", "uvx a[x]@1.0rc1", "uvx --from a␣[x]␣==␣1.0rc1␣;␣os_name=='nt' c", "pipx run --spec=a===1.0rc1 c", "pipx run a␣(==1.0rc1)",
		},
		"PyPI/a/ PyPI/b/ PyPI/c/2": {"uvx --with b[x,y]>1,<3,␣c==2 a", "uvx -wb -w=c==2 a"},
		"": {
			"npx", "npx -p", "npx -c echo", "npx .", "npx ./a", "npx /a", `npx C:\a`, "npx ~/a", "npx user/repo", "npx github:u/r", "npx a.tgz",
			"npx git@host.org:u/r", "npx https://h/a.tgz", "npx a@file:../a", "npx a@user/repo", "npx a@..", "npx @s/a@b.tgz",
			"uvx --from . c", "uvx --from ./a c", "uvx --from a␣@␣https://h/a c", "uvx --from a@.. c", "uvx a-1-py3-none-any.whl",
			"uvx python", "pipx run script.py", "pipx run https://h/s.py",
		},
	} {
		for _, line := range lines {
			inv, _, ok := parse(line)
			require.True(t, ok, line)
			var got []string
			for _, p := range inv.Packages {
				got = append(got, p.Ecosystem+"/"+p.Name+"/"+p.Version)
			}
			assert.Equal(t, want, strings.Join(got, " "), line)
		}
	}
}

func TestOtherCommands(t *testing.T) {
	for _, line := range []string{"node npx a", "npm run x", "npm", "uv run a", "uv tool", "bun a.ts", "pnpm exec a", "pnpm with dlx", "yarn run dlx a", "cmd", "cmd /c", "cmd /c ␣", "cmd /c node a"} {
		_, _, ok := parse(line)
		assert.False(t, ok, line)
	}
}

func TestPlainRuns(t *testing.T) {
	for line, args := range map[string][]string{
		"npx -y a --flag -- x":    {"--flag", "--", "x"},
		"npm exec -y a x -- -v":   {"x", "-v"},
		`cmd /c npx -q a C:\data`: {`C:\data`},
	} {
		inv, _, _ := parse(line)
		assert.True(t, inv.Plain, line)
		assert.Equal(t, args, inv.Args, line)
	}
	for _, line := range []string{"npx -p a a", "npx --offline a", "npx --yes=false a", "npm exec a --flag", "cmd /c npx a %TEMP%", "npx ./a"} {
		inv, _, _ := parse(line)
		assert.False(t, inv.Plain, line)
	}
}

func TestPin(t *testing.T) {
	for line, want := range map[string]string{
		"npx -y a a":                             "-y a@9.9.9 a",
		"npx --package=x@npm:@s/a@^1 -p b@c d":   "--package=x@npm:@s/a@9.9.9 -p b@9.9.9 d",
		"cmd /c npx␣-p␣a␣-p␣b@latest␣a":          "/c npx -p a@9.9.9 -p b@9.9.9 a",
		"yarn dlx a@npm:^1":                      "dlx a@9.9.9",
		"bunx tsc@5":                             "tsc@9.9.9",
		"uvx -wb>1,<3,c;os_name=='' A[x]@latest": "-wb==9.9.9,c==9.9.9;os_name=='' A[x]==9.9.9",
	} {
		inv, args, _ := parse(line)
		for _, p := range slices.SortedFunc(slices.Values(inv.Packages), LastFirst) {
			args = p.Pin(args, "9.9.9")
		}
		assert.Equal(t, want, strings.Join(args, " "))
	}
}
