version: "2"

run:
  build-tags: [browser, faults]

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - forbidigo
    - gocritic
    - intrange
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
  settings:
    errcheck:
      exclude-functions:
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    # The import table: what each package may import of ours, outside its tests.
    # An entry is a prefix, unless it ends in $.
    depguard:
      rules:
        # The core
        leaves:
          files:
            - "${base-path}/events/*.go"
            - "${base-path}/internal/loose/*.go"
            - "${base-path}/internal/silence/*.go"
            - "${base-path}/internal/version/*.go"
            - "${base-path}/internal/logfile/jsonl/*.go"
            - "${base-path}/server/internal/datadir/*.go"
            - "!$test"
          list-mode: lax
          deny: &ours
            - { pkg: github.com/turnkeeper/turnkeeper/, desc: the import table in .golangci.yml does not allow it }
        on-events:
          files:
            - "${base-path}/fsm/*.go"
            - "${base-path}/store/*.go"
            - "${base-path}/internal/query/**.go"
            - "${base-path}/internal/netconf/*.go"
            - "${base-path}/server/internal/cluster/*.go"
            - "!$test"
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
        projector:
          files: ["${base-path}/projector/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/fsm
            - github.com/turnkeeper/turnkeeper/internal/silence
        on-projector:
          files: ["${base-path}/settlement/*.go", "${base-path}/internal/redact/*.go", "${base-path}/internal/view/terminal/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/projector
        # Clients and adapters
        client:
          files: ["${base-path}/client/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/silence
        codexhost:
          files: ["${base-path}/client/codexhost/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/client$
            - github.com/turnkeeper/turnkeeper/codexprojector
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/version
        chattool:
          files: ["${base-path}/internal/chattool/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/loose
        codexprojector:
          files: ["${base-path}/codexprojector/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/chattool
            - github.com/turnkeeper/turnkeeper/internal/loose
        codexproxy:
          files: ["${base-path}/internal/codexproxy/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/codexprojector
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/logfile/jsonl
        examples:
          files: ["${base-path}/examples/**.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/client
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/server$
        # Files
        logfile:
          files: ["${base-path}/internal/logfile/**.go", "!$test", "!**/jsonl/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/codexprojector
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/chattool
            - github.com/turnkeeper/turnkeeper/internal/logfile/
            - github.com/turnkeeper/turnkeeper/internal/loose
            - github.com/turnkeeper/turnkeeper/projector
            - github.com/turnkeeper/turnkeeper/settlement
        replay:
          files: ["${base-path}/replay/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/logfile$
            - github.com/turnkeeper/turnkeeper/projector
            - github.com/turnkeeper/turnkeeper/settlement
        audit:
          files: ["${base-path}/internal/audit/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/logfile$
            - github.com/turnkeeper/turnkeeper/replay
            - github.com/turnkeeper/turnkeeper/settlement
        # Views
        index:
          files: ["${base-path}/internal/index/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/query/page
            - github.com/turnkeeper/turnkeeper/projector
            - github.com/turnkeeper/turnkeeper/settlement
            - github.com/turnkeeper/turnkeeper/store
        web:
          files: ["${base-path}/internal/view/web/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/index
            - github.com/turnkeeper/turnkeeper/internal/query/params
            - github.com/turnkeeper/turnkeeper/internal/redact
            - github.com/turnkeeper/turnkeeper/internal/view/terminal
            - github.com/turnkeeper/turnkeeper/projector
            - github.com/turnkeeper/turnkeeper/replay
        # The service
        partition:
          files: ["${base-path}/server/internal/partition/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/index
            - github.com/turnkeeper/turnkeeper/projector
            - github.com/turnkeeper/turnkeeper/settlement
            - github.com/turnkeeper/turnkeeper/store
        engine:
          files: ["${base-path}/server/internal/engine/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/index
            - github.com/turnkeeper/turnkeeper/internal/query/page
            - github.com/turnkeeper/turnkeeper/server/internal/cluster
            - github.com/turnkeeper/turnkeeper/server/internal/partition
            - github.com/turnkeeper/turnkeeper/settlement
            - github.com/turnkeeper/turnkeeper/store
        api:
          files: ["${base-path}/server/internal/api/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/netconf
            - github.com/turnkeeper/turnkeeper/internal/query/
            - github.com/turnkeeper/turnkeeper/internal/version
        broker:
          files: ["${base-path}/server/internal/broker/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/netconf
        notify:
          files: ["${base-path}/server/internal/notify/**.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/version
            - github.com/turnkeeper/turnkeeper/internal/view/
            - github.com/turnkeeper/turnkeeper/projector
        server:
          files: ["${base-path}/server/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/netconf
            - github.com/turnkeeper/turnkeeper/internal/version
            - github.com/turnkeeper/turnkeeper/internal/view/web
            - github.com/turnkeeper/turnkeeper/server/internal/
            - github.com/turnkeeper/turnkeeper/settlement
        # Programs and test support
        demo:
          files: ["${base-path}/internal/demo/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/client$
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/view/terminal
            - github.com/turnkeeper/turnkeeper/server$
        command:
          files: ["${base-path}/cmd/**.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/client$
            - github.com/turnkeeper/turnkeeper/codexprojector
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/audit
            - github.com/turnkeeper/turnkeeper/internal/codexproxy
            - github.com/turnkeeper/turnkeeper/internal/demo
            - github.com/turnkeeper/turnkeeper/internal/logfile
            - github.com/turnkeeper/turnkeeper/internal/netconf
            - github.com/turnkeeper/turnkeeper/internal/query/
            - github.com/turnkeeper/turnkeeper/internal/redact
            - github.com/turnkeeper/turnkeeper/internal/version
            - github.com/turnkeeper/turnkeeper/internal/view/
            - github.com/turnkeeper/turnkeeper/replay
            - github.com/turnkeeper/turnkeeper/server$
            - github.com/turnkeeper/turnkeeper/settlement
            - github.com/turnkeeper/turnkeeper/store
        servertest:
          files: ["${base-path}/server/servertest/*.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/internal/testkit/proctest
            - github.com/turnkeeper/turnkeeper/server$
            - github.com/turnkeeper/turnkeeper/settlement
        testkit:
          files: ["${base-path}/internal/testkit/**.go", "!$test"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/turnkeeper/turnkeeper/events
            - github.com/turnkeeper/turnkeeper/projector
    forbidigo:
      analyze-types: true
      forbid:
        - pattern: ^(time\.(Now|Since|Until|Sleep|After|AfterFunc|Tick|NewTimer|NewTicker)|rand\..*|uuid\.New(String|Random|V7)?|os\..*)$
          msg: "the core is pure: no clock, randomness or I/O"
  exclusions:
    presets: [std-error-handling]
    paths: [node_modules]
    rules:
      - linters: [forbidigo]
        path-except: ^(events|fsm|projector|settlement|codexprojector)/
      - linters: [forbidigo]
        path: _test\.go$

formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/turnkeeper/turnkeeper]
