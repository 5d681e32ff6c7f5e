version: "2"
run:
  build-tags: [cluster]
linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - durationcheck
    - errorlint
    - misspell
    - nolintlint
    - unconvert
    - usestdlibvars
    - wastedassign
  disable:
    # `make lint` runs go vet itself.
    - govet
  exclusions:
    presets: [std-error-handling]
issues:
  max-issues-per-linter: 0
  max-same-issues: 0
formatters:
  enable: [gofmt]
