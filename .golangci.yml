version: "2"
run:
  build-tags: [long]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - gocritic
    - misspell
    - nilerr
    - rowserrcheck
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # Imports run one way, as docs/architecture.md draws them.
    depguard:
      rules:
        leaves:
          files: ["**/internal/base/**", "**/internal/reports/report/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/control
            - pkg: github.com/evenhand-ab/evenhand/internal/events
            - pkg: github.com/evenhand-ab/evenhand/internal/analysis
            - pkg: github.com/evenhand-ab/evenhand/internal/reports
            - pkg: github.com/evenhand-ab/evenhand/internal/files
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
            - pkg: github.com/evenhand-ab/evenhand/internal/client
        control:
          files: ["**/internal/control/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/events/engine
            - pkg: github.com/evenhand-ab/evenhand/internal/events/ingest
            - pkg: github.com/evenhand-ab/evenhand/internal/events/ledger
            - pkg: github.com/evenhand-ab/evenhand/internal/events/scan
            - pkg: github.com/evenhand-ab/evenhand/internal/events/spool
            - pkg: github.com/evenhand-ab/evenhand/internal/events/warehouse
            - pkg: github.com/evenhand-ab/evenhand/internal/analysis
            - pkg: github.com/evenhand-ab/evenhand/internal/reports
            - pkg: github.com/evenhand-ab/evenhand/internal/files
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
        events:
          files: ["**/internal/events/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/control/catalog
            - pkg: github.com/evenhand-ab/evenhand/internal/analysis
            - pkg: github.com/evenhand-ab/evenhand/internal/reports
            - pkg: github.com/evenhand-ab/evenhand/internal/files
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
        analysis:
          files: ["**/internal/analysis/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/control
            - pkg: github.com/evenhand-ab/evenhand/internal/events/engine
            - pkg: github.com/evenhand-ab/evenhand/internal/events/ingest
            - pkg: github.com/evenhand-ab/evenhand/internal/events/ledger
            - pkg: github.com/evenhand-ab/evenhand/internal/events/spool
            - pkg: github.com/evenhand-ab/evenhand/internal/events/warehouse
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/document
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/render
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/reporting
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/daily
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/search
            - pkg: github.com/evenhand-ab/evenhand/internal/files
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
        reports:
          files: ["**/internal/reports/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/files
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
        files:
          files: ["**/internal/files/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/reporting
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/daily
            - pkg: github.com/evenhand-ab/evenhand/internal/reports/search
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
        server:
          files: ["**/internal/server/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/command
        client:
          files: ["**/internal/client/**", "**/sdk/**", "!$test"]
          deny:
            - pkg: github.com/evenhand-ab/evenhand/internal/control
            - pkg: github.com/evenhand-ab/evenhand/internal/events/engine
            - pkg: github.com/evenhand-ab/evenhand/internal/events/ingest
            - pkg: github.com/evenhand-ab/evenhand/internal/events/ledger
            - pkg: github.com/evenhand-ab/evenhand/internal/events/spool
            - pkg: github.com/evenhand-ab/evenhand/internal/events/warehouse
            - pkg: github.com/evenhand-ab/evenhand/internal/analysis
            - pkg: github.com/evenhand-ab/evenhand/internal/reports
            - pkg: github.com/evenhand-ab/evenhand/internal/files
            - pkg: github.com/evenhand-ab/evenhand/internal/server
            - pkg: github.com/evenhand-ab/evenhand/internal/command
    # .ci/run turns lll on for new and changed lines only.
    lll:
      line-length: 120
      tab-width: 4
    staticcheck:
      # The defaults, less the advice to write a squared expression out twice.
      checks: [all, -ST1000, -ST1003, -ST1016, -ST1020, -ST1021, -ST1022, -QF1005]
  exclusions:
    presets:
      - std-error-handling
formatters:
  enable:
    - gofmt
    - goimports
  settings:
    goimports:
      local-prefixes: [github.com/evenhand-ab/evenhand]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
