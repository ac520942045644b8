version: "2"

run:
  build-tags: [e2e]
  allow-serial-runners: true

linters:
  default: standard # errcheck, govet, ineffassign, staticcheck, unused
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - durationcheck
    - errorlint
    - exhaustive
    - gocritic
    - misspell
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    depguard:
      rules:
        # No program imports another, and the manager links no client of a model or a forge.
        manager:
          files: ['**/internal/manager/**', '**/controllers/**', '**/cmd/manager/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/worker
            - pkg: agentrun.dev/agentrun/internal/sandbox
            - pkg: agentrun.dev/agentrun/internal/trigger
            - pkg: agentrun.dev/agentrun/internal/plugin
            - pkg: agentrun.dev/agentrun/internal/forge
            - pkg: github.com/anthropics
            - pkg: github.com/openai
        # What runs in a pod links no Kubernetes client.
        worker:
          files: ['**/internal/worker/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/manager
            - pkg: agentrun.dev/agentrun/internal/sandbox
            - pkg: agentrun.dev/agentrun/internal/trigger
            - pkg: agentrun.dev/agentrun/internal/plugin
            - pkg: agentrun.dev/agentrun/controllers
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # The agent's container holds no credential, so it has no use for their clients.
        sandbox:
          files: ['**/internal/sandbox/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/manager
            - pkg: agentrun.dev/agentrun/internal/worker
            - pkg: agentrun.dev/agentrun/internal/trigger
            - pkg: agentrun.dev/agentrun/internal/plugin
            - pkg: agentrun.dev/agentrun/internal/forge
            - pkg: agentrun.dev/agentrun/controllers
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # A listener talks to the gateway, as a worker does.
        trigger:
          files: ['**/internal/trigger/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/manager
            - pkg: agentrun.dev/agentrun/internal/worker
            - pkg: agentrun.dev/agentrun/internal/sandbox
            - pkg: agentrun.dev/agentrun/internal/plugin
            - pkg: agentrun.dev/agentrun/controllers
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
        # The plugin shares only the protocol with the manager.
        plugin:
          files: ['**/internal/plugin/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/manager
            - pkg: agentrun.dev/agentrun/internal/trigger
            - pkg: agentrun.dev/agentrun/controllers
        # Only the local chat embeds the worker.
        local-chat:
          files: ['**/internal/plugin/**', '!**/internal/plugin/laptop/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/worker
            - pkg: agentrun.dev/agentrun/internal/sandbox
        # Shared packages import no program.
        shared:
          files: ['**/internal/agentrun/**', '**/internal/display/**', '**/internal/forge/**', '**/internal/protocol/**', '**/internal/secret/**', '**/internal/system/**', '**/internal/workspace/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/manager
            - pkg: agentrun.dev/agentrun/internal/worker
            - pkg: agentrun.dev/agentrun/internal/sandbox
            - pkg: agentrun.dev/agentrun/internal/trigger
            - pkg: agentrun.dev/agentrun/internal/plugin
            - pkg: agentrun.dev/agentrun/controllers
        # The rules have no client, clock or I/O.
        rules:
          files: ['**/internal/agentrun/**', '!$test']
          deny:
            - pkg: k8s.io/client-go
            - pkg: sigs.k8s.io/controller-runtime
            - pkg: k8s.io/utils/clock
            - pkg: net/http
            - pkg: os
        # Plumbing knows nothing of runs.
        system:
          files: ['**/internal/system/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/agentrun
            - pkg: agentrun.dev/agentrun/internal/protocol
            - pkg: agentrun.dev/agentrun/internal/workspace
            - pkg: agentrun.dev/agentrun/api
            - pkg: agentrun.dev/agentrun/proto
        # Agents use these clients, not the other way round.
        models:
          files: ['**/internal/worker/model/**', '**/internal/worker/mcpclient/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/worker/agent
        # The verb ui starts the dashboard, not the other way round.
        dashboard:
          files: ['**/internal/plugin/dashboard/**', '!$test']
          deny:
            - pkg: agentrun.dev/agentrun/internal/plugin/cli
    exhaustive:
      check: [switch, map]
      # A default case would hide a new phase from the very switches that must handle it.
      default-signifies-exhaustive: false
      ignore-enum-members: _UNSPECIFIED$
      # Its constants are examples: any name is a resource.
      ignore-enum-types: ^k8s\.io/api/core/v1\.ResourceName$
    nolintlint:
      require-explanation: true
      require-specific: true
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # Test helpers take a parameter for the reader's sake, even while all callers agree.
      - path: _test\.go$
        linters: [unparam]

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [agentrun.dev/agentrun]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
