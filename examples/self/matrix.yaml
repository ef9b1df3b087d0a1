# optbench measures its own `report` command. From the top of the repository:
#
#   optbench gate examples/self/matrix.yaml --base origin/main --only project
#   optbench run examples/self/matrix.yaml
#   optbench tune examples/self/matrix.yaml --time 20m
compilers: [go]
flags: {project: project, pgo: +pgo}
baseline: project
workloads:
  report:
    dir: ../..
    build: make build
    binary: bin/optbench
    setup:
      - awk -v seed=1 -v benchmarks=200 -v samples=400 -f examples/self/results.awk > old.txt
      - awk -v seed=2 -v benchmarks=200 -v samples=400 -f examples/self/results.awk > new.txt
      - awk -v seed=3 -v benchmarks=300 -v samples=150 -f examples/self/results.awk > first.txt
      - awk -v seed=4 -v benchmarks=300 -v samples=150 -f examples/self/results.awk > second.txt
    run: $BIN report old.txt new.txt
    train: [$BIN report first.txt second.txt]
