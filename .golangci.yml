version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errname
    - errorlint
    - gocritic
    - intrange
    - misspell
    - modernize
    - nolintlint
    - predeclared
    - revive
    - testifylint
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    # Imports go down the table in docs/design/architecture.md, and within the ledger down the order of these rules.
    depguard:
      rules:
        ledger:
          files: ["**/internal/ledger/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ui}
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/processor}
        processor:
          files: ["**/internal/processor/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ui}
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger}
        below-ledger-and-processor:
          files: ["**/internal/contract/**", "**/internal/otlp/**", "**/internal/genai/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ui}
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger}
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/processor}
        below-contract:
          files: ["**/internal/otlp/**", "**/internal/genai/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/contract}
        below-otlp:
          files: ["**/internal/genai/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp}
        below-reconcile:
          files: ["**/internal/ledger/{budget,query,settle,source,reduce,price,sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reconcile}
        below-budget:
          files: ["**/internal/ledger/{query,settle,source,reduce,price,sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget}
        below-query:
          files: ["**/internal/ledger/{settle,source,reduce,price,sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query}
        below-settle:
          files: ["**/internal/ledger/{source,reduce,price,sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle}
        below-source:
          files: ["**/internal/ledger/{reduce,price,sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source}
        below-reduce:
          files: ["**/internal/ledger/{price,sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce}
        below-price:
          files: ["**/internal/ledger/{sqlstore,record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price}
        below-sqlstore:
          files: ["**/internal/ledger/{record,doubt}/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore}
        below-record:
          files: ["**/internal/ledger/doubt/**", "!$test"]
          deny:
            - {pkg: github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record}
    errcheck:
      # A bufio.Writer keeps its first error for Flush.
      exclude-functions:
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteByte
        - (*bufio.Writer).WriteString
  exclusions:
    generated: strict
    presets: [std-error-handling]
    rules:
      # The ledger's tests read as scenarios in the words of ledgertest.
      - {path: _test\.go, linters: [revive], text: dot-imports}

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
