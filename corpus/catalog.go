package corpus

// borrowed lists the files that a workload takes from another's folder.
// The two LTO workloads are comparable only while they call the same code.
var borrowed = map[string][]string{
	"lto-hot": {"lto-tiny/arith.c", "lto-tiny/arith.h"},
}

// catalog is sorted by name. Run is sized to take 20 to 200 ms at gcc -O2 on
// any current host, and Train about half as long.
var catalog = []Workload{
	{
		Name:    "bubble-sort",
		Summary: "Bubble sort of random integers: one tight, branchy loop",
		Sources: []string{"main.c"},
		Run:     "$BIN 4500 1",
		Train:   "$BIN 3200 2",
		Usage:   "COUNT SEED",
	},
	{
		Name:    "lto-hot",
		Summary: "The cross-file calls of lto-tiny in a hot loop",
		Sources: []string{"main.c", "arith.c"},
		Run:     "$BIN 800000 1",
		Train:   "$BIN 400000 2",
		Usage:   "ITERATIONS SEED",
	},
	{
		Name:    "lto-tiny",
		Summary: "Four cross-file calls, made once: all process start-up",
		Sources: []string{"main.c", "arith.c"},
		Run:     "$BIN < input.txt",
		Train:   "$BIN < train.txt",
		Usage:   "< FILE",
	},
}
