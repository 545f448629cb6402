version: "2"
linters:
  default: standard
  enable:
    - bodyclose
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nolintlint
    - unconvert
    - unparam
  settings:
    # The table of folders in docs/architecture.md.
    depguard:
      rules:
        workerpool:
          files: ["${base-path}/workerpool/**", "!$test"]
          deny:
            - pkg: github.com/udfgate/udfgate/server
            - pkg: github.com/udfgate/udfgate/client
            - pkg: github.com/apache/arrow-go/v18/arrow/flight
        server:
          files: ["${base-path}/server/**", "!$test"]
          deny:
            - pkg: github.com/udfgate/udfgate/client
        callers:
          files: ["${base-path}/client/**", "${base-path}/bench/**", "${base-path}/examples/**"]
          deny:
            - pkg: github.com/udfgate/udfgate/server
            - pkg: github.com/udfgate/udfgate/workerpool
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
run:
  build-tags: [install]
