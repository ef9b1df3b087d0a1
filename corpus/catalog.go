package corpus

// borrowed lists the files that a workload takes from another's folder.
// The two LTO workloads are comparable only while they call the same code.
var borrowed = map[string][]string{
	"lto-hot": {"lto-tiny/arith.c", "lto-tiny/arith.h"},
}

var (
	largeCode   = blueprint{files: 16, layers: 4, width: 768, branches: 6}
	startUpCode = blueprint{files: 8, layers: 1, width: 1024, branches: 4}
)

// catalog is sorted by name. Except in lto-tiny and start-up, Run is sized for
// 20 to 200 ms at gcc -O2, and Train for about half as long.
var catalog = []Program{
	{
		Name:    "abs",
		Summary: "Absolute differences of float vectors: vectorisation",
		Sources: []string{"main.c"},
		Libs:    "-lm",
		Run:     "$BIN 2600 1",
		Train:   "$BIN 1300 2",
		Usage:   "LENGTH SEED",
	},
	{
		Name:    "blas",
		Summary: "Matrix products: needs a BLAS library, or -DPLAIN_LOOP",
		Sources: []string{"main.c"},
		Run:     "$BIN 220 1",
		Train:   "$BIN 175 2",
		Usage:   "ORDER SEED",
		ByName:  true,
	},
	{
		Name:    "bubble-sort",
		Summary: "Bubble sort of random integers: one tight, branchy loop",
		Sources: []string{"main.c"},
		Run:     "$BIN 4500 1",
		Train:   "$BIN 3200 2",
		Usage:   "COUNT SEED",
	},
	{
		Name:    "compressor",
		Summary: "LZ77 and Huffman round trip: byte and bit loops",
		Sources: []string{"main.c", "lz77.c", "huffman.c"},
		Run:     "$BIN 1400000 1",
		Train:   "$BIN 700000 2",
		Usage:   "BYTES SEED",
	},
	{
		Name:    "hash-table",
		Summary: "Open-addressing inserts, look-ups and deletes",
		Sources: []string{"main.c", "table.c"},
		Run:     "$BIN 1400000 1",
		Train:   "$BIN 700000 2",
		Usage:   "OPERATIONS SEED",
	},
	{
		Name:    "interpreter",
		Summary: "Bytecode machine running four programs: switch dispatch",
		Sources: []string{"main.c", "assembler.c", "vm.c"},
		Run:     "$BIN 500 1",
		Train:   "$BIN 250 2",
		Usage:   "ROUNDS SEED",
	},
	{
		Name:    "json-parser",
		Summary: "JSON tokeniser and parser: short calls, many branches",
		Sources: []string{"main.c", "lexer.c", "parser.c"},
		Run:     "$BIN 1200 1",
		Train:   "$BIN 600 2",
		Usage:   "RECORDS SEED",
	},
	{
		Name:      "large",
		Summary:   "Megabytes of branchy code, hot and cold: instruction fetch",
		Sources:   append(largeCode.sources(), "main.c"),
		Run:       "$BIN 140000 1",
		Train:     "$BIN 70000 2",
		Usage:     "REQUESTS SEED",
		ByName:    true,
		generated: &largeCode,
	},
	{
		Name:    "lto-hot",
		Summary: "The cross-file calls of lto-tiny in a hot loop",
		Sources: []string{"main.c", "arith.c"},
		Run:     "$BIN 1600000 1",
		Train:   "$BIN 800000 2",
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
	{
		Name:    "regex",
		Summary: "Backtracking regular expression search: recursion",
		Sources: []string{"main.c", "matcher.c"},
		Run:     "$BIN 2400 1",
		Train:   "$BIN 1200 2",
		Usage:   "LINES SEED",
	},
	{
		Name:    "saxpy",
		Summary: "y = a*x + y on float vectors: vectorisation",
		Sources: []string{"main.c"},
		Run:     "$BIN 3000 1",
		Train:   "$BIN 1500 2",
		Usage:   "LENGTH SEED",
	},
	{
		Name:    "shortest-path",
		Summary: "Dijkstra with a binary heap: scattered memory reads",
		Sources: []string{"main.c"},
		Run:     "$BIN 36000 1",
		Train:   "$BIN 19000 2",
		Usage:   "NODES SEED",
	},
	{
		Name:    "start-up",
		Summary: "Functions run once, among many never run: page faults",
		Sources: append(startUpCode.sources(), "main.c"),
		Run:     "$BIN 128 1",
		// A real program's training covers all of its start-up, so this is the larger.
		Train:     "$BIN 136 2",
		Usage:     "MODULES SEED",
		ByName:    true,
		generated: &startUpCode,
	},
	{
		Name:    "virtual-dispatch",
		Summary: "C++ virtual calls across files, 80% to one class",
		Sources: []string{"main.cpp", "circles.cpp", "polygons.cpp"},
		Run:     "$BIN 1200 1",
		Train:   "$BIN 600 2",
		Usage:   "POINTS SEED",
	},
}
