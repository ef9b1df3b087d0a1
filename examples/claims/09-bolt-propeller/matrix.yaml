# BOLT adds 5 to 15%, and Propeller about as much
#
# Published: on top of PGO and ThinLTO, for large programs that are limited by instruction fetch.
#
# Here: the corpus's `large`, with the host's newest clang. It is synthetic: megabytes of generated, branchy code,
# made to be limited by instruction fetch, so it shows the mechanism and not what a real program would gain. Propeller's
# layout is [optbench's own](reordering.md#propeller), not that of Google's converter. "About as well" is taken as within 3%.
# All three variants have the flags that BOLT and Propeller need, such as `-no-pie`, so neither is credited with those.
# Each has one link layout, because every further one runs BOLT again on megabytes of code.
compilers: [clang]
axes:
  needed: {nopie: "-fno-pie -no-pie -Wl,--emit-relocs -ffunction-sections -funique-internal-linkage-names"}
flags:
  pgo: -O2 +thinlto +pgo
  bolt: -O2 +thinlto +pgo +bolt
  propeller: -O2 +thinlto +pgo +propeller
workloads: corpus:large
measure: {budget: 30s, layouts: 1}
claims:
  - {says: BOLT adds 5 to 15% to PGO and ThinLTO, of: bolt, vs: pgo, speedup: 5%..15%}
  - {says: Propeller does about as well as BOLT, of: propeller, vs: bolt, same: 3%}
