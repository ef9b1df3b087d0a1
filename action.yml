name: optbench
description: Gate a pull request on its speed and size, or record a night and watch the history.
branding: {icon: activity, color: blue}

inputs:
  command:
    description: gate, claim, or nightly, which is run and then history.
    default: gate
  matrix:
    description: The matrix file.
    default: matrix.yaml
  base:
    description: The revision for gate to compare with. By default it is the first parent, which in a pull request is its base.
    default: HEAD^
  args:
    description: Further options, split as a shell would.
    default: ""
  results:
    description: The folder of stored runs.
    default: optbench-results
  comment:
    description: Whether to keep the verdict as a comment on the pull request. It needs the permission pull-requests write.
    default: "true"
  token:
    description: The token that comments, and that fetches the base's submodules, LFS files and files of a partial clone.
    default: ${{ github.token }}

outputs:
  code:
    description: The exit code of optbench.
    value: ${{ steps.measure.outputs.code }}
  reports:
    description: The folder that holds report.md, report.html, report.json and, but for nightly, report.xml.
    value: ${{ steps.measure.outputs.reports }}

runs:
  using: composite
  steps:
    - name: Build optbench with the job's Go
      id: build
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github-action" try_build'
    - if: ${{ steps.build.outputs.install }}
      uses: actions/setup-go@v6
      with:
        go-version: ${{ steps.build.outputs.install }}
        cache: false
    - name: Build optbench
      if: ${{ steps.build.outputs.install }}
      shell: bash
      run: '"$GITHUB_ACTION_PATH/scripts/github-action" rebuild'
    - name: Fetch what the base needs
      shell: bash
      env:
        OPTBENCH_TOKEN: ${{ inputs.token }}
        OPTBENCH_COMMAND: ${{ inputs.command }}
        OPTBENCH_MATRIX: ${{ inputs.matrix }}
        OPTBENCH_BASE: ${{ inputs.base }}
        OPTBENCH_ARGS: ${{ inputs.args }}
      run: PATH="$RUNNER_TEMP/optbench-bin:$PATH" "$GITHUB_ACTION_PATH/scripts/github-action" fetch
    # The programs that are measured see this step's environment, so the token is not in it.
    - name: Measure
      id: measure
      shell: bash
      env:
        OPTBENCH_COMMAND: ${{ inputs.command }}
        OPTBENCH_MATRIX: ${{ inputs.matrix }}
        OPTBENCH_BASE: ${{ inputs.base }}
        OPTBENCH_ARGS: ${{ inputs.args }}
        OPTBENCH_RESULTS: ${{ inputs.results }}
      run: PATH="$RUNNER_TEMP/optbench-bin:$PATH" "$GITHUB_ACTION_PATH/scripts/github-action" measure
    - name: Comment
      if: ${{ !cancelled() && inputs.comment == 'true' && github.event.pull_request.number }}
      shell: bash
      env:
        GH_TOKEN: ${{ inputs.token }}
        OPTBENCH_PULL_REQUEST: ${{ github.event.pull_request.number }}
        OPTBENCH_USE: ${{ strategy.job-index }} ${{ inputs.command }} ${{ inputs.matrix }} ${{ inputs.args }}
        OPTBENCH_REPORTS: ${{ steps.measure.outputs.reports }}
      run: '"$GITHUB_ACTION_PATH/scripts/github-action" comment'
