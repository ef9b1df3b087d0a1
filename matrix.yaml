# The built-in workloads under gcc's optimisation levels, LTO and PGO. `make run` measures this.
compilers: [gcc]

flags:
  O0: -O0
  O1: -O1
  O2: -O2
  O3: -O3
  lto: -O2 +lto
  pgo: -O2 +pgo

baseline: O2

workloads: corpus:all

measure:
  budget: 4s # for each workload; what is undecided by then reads "unresolved"
