# Copy to .github/workflows/. It expects a clone of optbench at tools/optbench,
# such as a submodule, and matrix.yaml at the top of the repository.
name: benchmarks
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
permissions:
  contents: read

jobs:
  measure:
    runs-on: ubuntu-24.04
    strategy:
      fail-fast: false
      matrix:
        shard: [1, 2, 3, 4]
    env:
      SHARD: ${{ matrix.shard }}/${{ strategy.job-total }}
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: tools/optbench/go.mod
          cache-dependency-path: tools/optbench/go.sum
      - run: CGO_ENABLED=0 go install -C tools/optbench ./cmd/optbench
      - run: optbench run --shard "$SHARD" --run-id "$GITHUB_RUN_ID"
      # A shard with a failed cell still has results, and a retry has a name of its own.
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: shard-${{ matrix.shard }}-${{ github.run_attempt }}
          path: optbench-results

  report:
    needs: measure
    if: ${{ !cancelled() }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          submodules: recursive
          persist-credentials: false
      - uses: actions/setup-go@v6
        with:
          go-version-file: tools/optbench/go.mod
          cache-dependency-path: tools/optbench/go.sum
      - run: CGO_ENABLED=0 go install -C tools/optbench ./cmd/optbench
      - uses: actions/download-artifact@v7
        with:
          pattern: shard-*
          path: shards
      - run: optbench report shards --format markdown -o joined.bench >report.md
      # GitHub drops a summary of over 1 MiB, so this cuts it to fit.
      - if: ${{ !cancelled() }}
        run: tools/optbench/scripts/github-action summary report.md
      - if: ${{ !cancelled() }}
        uses: actions/upload-artifact@v6
        with:
          name: joined-${{ github.run_attempt }}
          path: |
            joined.bench
            report.md
