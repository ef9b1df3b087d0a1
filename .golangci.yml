version: "2"

linters:
  default: standard
  enable:
    - bodyclose
    - copyloopvar
    - depguard
    - errorlint
    - exhaustive
    - gocritic
    - intrange
    - misspell
    - modernize
    - nilerr
    - nolintlint
    - revive
    - unconvert
    - unparam
    - usestdlibvars
    - wastedassign
  settings:
    errcheck:
      exclude-functions:
        # Files that are only read, and messages with nowhere else to go.
        - (*os.File).Close
        - (*debug/elf.File).Close
        - fmt.Fprint
        - fmt.Fprintf
        - fmt.Fprintln
    exhaustive:
      default-signifies-exhaustive: true
    # Each layer may import only those before it; see docs/architecture.md.
    depguard:
      rules:
        size:
          files: ["!$test", "!**/internal/tools/**"]
          list-mode: lax
          deny:
            - {pkg: text/template, desc: &keepsMethods "it looks up methods by name, so the linker keeps 4 MB of unused ones"}
            - {pkg: html/template, desc: *keepsMethods}
        leaves:
          files: ["**/{stats,stats/changepoint,corpus,reporters/chart,internal/cpulist,internal/phrase,internal/suggest,internal/secret,internal/cmdline,internal/elfinfo,internal/git,internal/filekind,internal/profile,internal/wrapper,bench/trace}/*.go"]
          list-mode: lax
          deny: &ours [{pkg: github.com/optbench/optbench, desc: it belongs to a later layer}]
          allow:
            - github.com/optbench/optbench/internal/fspath
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/corpus
            - github.com/optbench/optbench/internal/cmdline
            - github.com/optbench/optbench/internal/elfinfo
            - github.com/optbench/optbench/internal/testenv
        records:
          # Joining is tested by what later layers make of it.
          files: ["**/results/*.go", "!**/results/join_test.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/internal/cpulist
            - github.com/optbench/optbench/internal/testenv
        machine:
          files: ["**/{bench/launch,bench/host,internal/cache,internal/inspect,matrix}/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/optbench/optbench/internal/fspath
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/results$
            - github.com/optbench/optbench/results/importers
            - github.com/optbench/optbench/bench/trace
            - github.com/optbench/optbench/corpus
            - github.com/optbench/optbench/internal/cpulist
            - github.com/optbench/optbench/internal/suggest
            - github.com/optbench/optbench/internal/secret
            - github.com/optbench/optbench/internal/cmdline
            - github.com/optbench/optbench/internal/elfinfo
            - github.com/optbench/optbench/internal/phrase
            - github.com/optbench/optbench/internal/testenv
        tables:
          files: ["**/results/{compare,importers}/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/optbench/optbench/internal/fspath
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/results$
            - github.com/optbench/optbench/results/compare
            - github.com/optbench/optbench/internal/phrase
            - github.com/optbench/optbench/internal/testenv
        judges:
          files: ["**/results/{check,history}/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/results$
            - github.com/optbench/optbench/results/compare
            - github.com/optbench/optbench/results/importers
            - github.com/optbench/optbench/results/check
            - github.com/optbench/optbench/internal/phrase
            - github.com/optbench/optbench/internal/testenv
        reporters:
          files: ["**/reporters/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/results
            - github.com/optbench/optbench/reporters/chart
            - github.com/optbench/optbench/internal/cmdline
            - github.com/optbench/optbench/internal/cpulist
            - github.com/optbench/optbench/internal/suggest
            - github.com/optbench/optbench/internal/phrase
            - github.com/optbench/optbench/internal/testenv
        race:
          files: ["**/bench/race/*.go", "!**/bench/race/*_test.go"]
          list-mode: strict
          allow:
            - context
            - errors
            - math
            - slices
            - sync
            - time
            - github.com/optbench/optbench/stats
            - github.com/optbench/optbench/results$
            - github.com/optbench/optbench/results/compare
        execution:
          files: ["**/bench/workload/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench/build, desc: it belongs to a later layer}
        relinking:
          files: ["**/bench/build/relink/*.go"]
          list-mode: lax
          deny: *ours
          allow:
            - github.com/optbench/optbench/internal/fspath
            - github.com/optbench/optbench/internal/cmdline
            - github.com/optbench/optbench/internal/elfinfo
            - github.com/optbench/optbench/internal/profile
            - github.com/optbench/optbench/internal/testenv
        toolchains:
          files: ["**/bench/build/{memo,kit,toolchain}/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench/build/step, desc: it belongs to a later layer}
        steps:
          files: ["**/bench/build/{memo,kit,toolchain,step}/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench/build/driver, desc: it belongs to a later layer}
        drivers:
          files: ["**/bench/build/{memo,toolchain,step,driver}/*.go", "**/bench/build/driver/**/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench/build/stage, desc: it belongs to a later layer}
        stages:
          files: ["**/bench/build/{stage,driver}/*.go", "**/bench/build/driver/cc/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench/build/driver/sources, desc: reach it through driver.Driver}
            - {pkg: github.com/optbench/optbench/bench/build/driver/project, desc: reach it through driver.Driver}
            - {pkg: github.com/optbench/optbench/bench/build/driver/prebuilt, desc: reach it through driver.Driver}
        builds:
          files: ["**/bench/{workload,build,revision,sides}/*.go", "**/bench/build/**/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench$, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/results/check, desc: it belongs to a later layer}
        rounds:
          files: ["**/bench/*.go", "**/bench/{workload,build}/*.go", "**/bench/build/**/*.go"]
          deny:
            - {pkg: github.com/optbench/optbench/bench/revision, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/bench/bisect, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/bench/explain, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/bench/export, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/bench/tune, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/bench/slurm, desc: it belongs to a later layer}
        jobs:
          files: ["**/bench/*.go", "**/bench/**/*.go", "!**/bench/race/*_test.go"]
          deny:
            - {pkg: github.com/optbench/optbench/reporters, desc: it belongs to a later layer}
            - {pkg: github.com/optbench/optbench/internal/cli$, desc: it belongs to a later layer}
        yaml:
          files: ["!**/matrix/*.go"]
          deny: [{pkg: gopkg.in/yaml.v3, desc: matrix is the only YAML decoder}]
  exclusions:
    rules:
      # A stage's methods implement an interface, which unparam cannot see through the generic withoutArguments.
      - {path: bench/build/stage/, linters: [unparam], text: '\.(require|prove) - result'}

formatters:
  enable: [gofmt, goimports, golines]
  settings:
    golines:
      max-len: 120
      tab-len: 4
      reformat-tags: false
    goimports:
      local-prefixes: [github.com/optbench/optbench]

issues:
  max-issues-per-linter: 0
  max-same-issues: 0
