# .gitlab-ci.yml: gate merge requests, and watch a scheduled pipeline's history.
# Set OPTBENCH_REPOSITORY to a git URL of optbench.
.optbench:
  image: golang:1.26
  variables:
    GIT_DEPTH: 0
    GIT_SUBMODULE_STRATEGY: recursive
  before_script:
    - git clone --depth 1 "$OPTBENCH_REPOSITORY" /tmp/optbench
    - CGO_ENABLED=0 go install -C /tmp/optbench ./cmd/optbench

speed:
  extends: .optbench
  rules:
    - if: $CI_PIPELINE_SOURCE == "merge_request_event"
  script:
    # The runner fetches the LFS files of HEAD alone, with a git-lfs that this image lacks.
    - if git grep -q --recurse-submodules filter=lfs -- '*.gitattributes'; then git lfs version || { apt-get update && apt-get install -y git-lfs; }; fi
    # With merged results or a merge train, HEAD also holds what others merged, up to the first of these.
    - base=${CI_MERGE_REQUEST_TARGET_BRANCH_SHA:-$CI_MERGE_REQUEST_DIFF_BASE_SHA}
    - optbench gate --base "$base" --budget 2m -o report.xml -o report.html -o report.md
  artifacts:
    when: always
    expose_as: optbench
    paths: [report.html]
    reports: {junit: report.xml}

nightly:
  extends: .optbench
  rules:
    - if: $CI_PIPELINE_SOURCE == "schedule"
  resource_group: optbench-history
  cache: {key: optbench-results, paths: [optbench-results], when: always}
  script:
    - optbench run || failed=$?
    - optbench history --fail-on-new -o history.html
    - exit "${failed:-0}"
  artifacts:
    when: always
    paths: [history.html, optbench-results]
