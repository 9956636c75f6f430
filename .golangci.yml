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
    # Each public package may import only the ones below it.
    depguard:
      rules:
        events:
          files: ["**/events/*.go", "!$test"]
          list-mode: lax
          deny:
            - { pkg: github.com/turnkeeper/turnkeeper, desc: events imports nothing of ours }
        on-events:
          files: ["**/fsm/*.go", "**/codexprojector/*.go", "**/store/*.go", "**/client/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/turnkeeper/turnkeeper/events]
          deny:
            - { pkg: github.com/turnkeeper/turnkeeper, desc: only events may be imported here }
        projector:
          files: ["**/projector/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/turnkeeper/turnkeeper/events, github.com/turnkeeper/turnkeeper/fsm]
          deny:
            - { pkg: github.com/turnkeeper/turnkeeper, desc: only events and fsm may be imported here }
        settlement:
          files: ["**/settlement/*.go", "!$test"]
          list-mode: lax
          allow: [github.com/turnkeeper/turnkeeper/events, github.com/turnkeeper/turnkeeper/projector]
          deny:
            - { pkg: github.com/turnkeeper/turnkeeper, desc: only events and projector may be imported here }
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
