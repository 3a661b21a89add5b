version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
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
    errcheck:
      # A bufio.Writer keeps its first error for Flush.
      exclude-functions:
        - (*bufio.Writer).Write
        - (*bufio.Writer).WriteString
  exclusions:
    generated: strict
    presets: [std-error-handling]

formatters:
  enable: [gofmt]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
