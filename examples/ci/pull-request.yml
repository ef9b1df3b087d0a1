# .github/workflows/speed.yml: fail a pull request that makes the program slower.
name: speed
on: pull_request

permissions:
  contents: read
  pull-requests: write

jobs:
  gate:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          # The merge commit, and the base that is its first parent.
          fetch-depth: 2
          # Add lfs or sparse-checkout as you need them. The action fetches the same for the base.
          submodules: recursive
          persist-credentials: false
      - uses: optbench/optbench@main
        id: optbench
        with:
          args: --budget 2m
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.optbench.outputs.reports }}
        with:
          name: optbench
          path: ${{ steps.optbench.outputs.reports }}
