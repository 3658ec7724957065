version: "2"

run:
  build-tags: [interop]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - forbidigo
    - gocritic
    - misspell
    - modernize
    - nolintlint
    - revive
    - testifylint
    - unconvert
    - unparam
    - usetesting
  settings:
    depguard:
      rules:
        domain:
          list-mode: strict
          files: ["**/domain/**", "!$test"]
          allow:
            - $gostd
            - github.com/mcpvisor/mcpvisor/domain
            - github.com/aymanbagabas/go-udiff
            - github.com/bmatcuk/doublestar/v4
            - github.com/segmentio/encoding/json
        domain-is-pure:
          list-mode: lax
          files: ["**/domain/**", "!$test"]
          deny:
            - { pkg: os, desc: the domain does no I/O }
            - { pkg: net$, desc: the domain does no I/O }
            - { pkg: net/http, desc: the domain does no I/O }
            - { pkg: log, desc: the domain does no I/O }
            - { pkg: sync, desc: the domain has no locks }
            - { pkg: math/rand, desc: randomness is an argument }
        ports:
          list-mode: strict
          files: ["**/ports/**", "!$test"]
          allow: [$gostd, github.com/mcpvisor/mcpvisor/domain]
        app:
          list-mode: strict
          files: ["**/app/**", "!$test"]
          allow: [$gostd, github.com/mcpvisor/mcpvisor/domain, github.com/mcpvisor/mcpvisor/ports]
        internal:
          list-mode: strict
          files: ["**/internal/lines/**", "**/internal/version/**", "!$test"]
          allow: [$gostd]
        mocks:
          list-mode: strict
          files: ["**/mocks/**"]
          allow: [$gostd, github.com/mcpvisor/mcpvisor/domain, github.com/mcpvisor/mcpvisor/ports, go.uber.org/mock]
        adapters:
          list-mode: lax
          files: ["**/adapters/**", "!$test"]
          deny:
            - { pkg: github.com/mcpvisor/mcpvisor$, desc: adapters meet the app only in the root package }
            - { pkg: github.com/mcpvisor/mcpvisor/app, desc: adapters meet the app only in the root package }
            - { pkg: github.com/mcpvisor/mcpvisor/cmd, desc: adapters know only domain and ports }
            - { pkg: github.com/mcpvisor/mcpvisor/mocks, desc: adapters know only domain and ports }
            - { pkg: github.com/mcpvisor/mcpvisor/test, desc: adapters know only domain and ports }
        gateway:
          list-mode: strict
          files: ["**/gateway/**", "!**/test/**", "!$test"]
          allow:
            - $gostd
            - github.com/mcpvisor/mcpvisor$
            - github.com/mcpvisor/mcpvisor/domain/rawjson
            - github.com/mcpvisor/mcpvisor/internal
            - github.com/modelcontextprotocol/go-sdk
            - github.com/yosida95/uritemplate/v3
        cli:
          list-mode: lax
          files: ["**/cmd/**", "!$test"]
          deny:
            - { pkg: github.com/mcpvisor/mcpvisor/app, desc: the CLI uses the public API alone }
            - { pkg: github.com/mcpvisor/mcpvisor/domain, desc: the CLI uses the public API alone }
            - { pkg: github.com/mcpvisor/mcpvisor/ports, desc: the CLI uses the public API alone }
            - { pkg: github.com/mcpvisor/mcpvisor/test, desc: the CLI uses the public API alone }
    forbidigo:
      analyze-types: true
      forbid:
        - { pattern: '^time\.(Now|Since|Until|Sleep|After|AfterFunc|NewTimer|NewTicker)$', msg: time is an argument in the domain }
    errcheck:
      exclude-functions: ["(*github.com/mcpvisor/mcpvisor.Host).Close", fmt.Fprint, fmt.Fprintf, fmt.Fprintln]
    misspell:
      ignore-rules: [cancelled, cancelling]
  exclusions:
    generated: strict
    rules:
      - { path-except: "^domain/", linters: [forbidigo] }

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/mcpvisor/mcpvisor]
