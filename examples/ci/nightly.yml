# .github/workflows/nightly.yml: measure each night, and fail once for each confirmed change.
name: nightly
on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:

permissions:
  contents: write
concurrency: optbench-history

jobs:
  measure:
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v5
        with:
          path: project
          submodules: recursive
          persist-credentials: false
      # The runs live on a branch of their own, which unlike a cache never expires. Make it once:
      #   git switch --orphan optbench-results && git commit --allow-empty -m Start && git push origin HEAD
      - uses: actions/checkout@v5
        with:
          ref: optbench-results
          path: results
          # The measured programs could read a token that is left in the checkout.
          persist-credentials: false
      - uses: optbench/optbench@main
        id: optbench
        with:
          command: nightly
          matrix: project/matrix.yaml
          results: results
      - name: Keep the run
        if: ${{ !cancelled() }}
        working-directory: results
        env:
          TOKEN: ${{ github.token }}
        run: |
          git add --all
          git -c user.name=optbench -c user.email=optbench@example.invalid commit --allow-empty -m "Add the run of $GITHUB_SHA"
          git -c credential.helper= -c credential.helper="!printf 'username=x-access-token\npassword=%s\n' \"\$TOKEN\" #" push
      - uses: actions/upload-artifact@v6
        if: ${{ !cancelled() && steps.optbench.outputs.reports }}
        with:
          name: optbench
          path: ${{ steps.optbench.outputs.reports }}
