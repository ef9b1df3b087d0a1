package corpus

import (
	"bytes"
	"fmt"
	"math/rand/v2"
)

// A blueprint describes C code that is too long to write or to commit: layers
// of branchy functions from uint64_t to uint64_t, each calling into the next
// layer. A workload's main.c includes generated.h and reaches the first layer
// through entries[ENTRY_COUNT].
type blueprint struct {
	files    int
	layers   int
	width    int // functions in a layer
	branches int // if statements in a function; the first two hold its calls
}

// sources returns the names of the .c files that generate makes.
func (b blueprint) sources() []string {
	names := make([]string, b.files)
	for i := range names {
		names[i] = fmt.Sprintf("part%02d.c", i)
	}
	return names
}

// generate returns the files by name. They are the same on every call.
func (b blueprint) generate() map[string][]byte {
	g := generator{blueprint: b, random: rand.New(rand.NewPCG(1, 1))}
	var header bytes.Buffer
	fmt.Fprintf(&header, "#include <stdint.h>\n\nenum { ENTRY_COUNT = %d };\n", b.width)
	header.WriteString("extern uint64_t (*const entries[ENTRY_COUNT])(uint64_t);\n\n")
	parts := make([]bytes.Buffer, b.files)
	for i := range parts {
		parts[i].WriteString("#include \"generated.h\"\n")
	}

	// As in a program that people wrote, a function's place in the source says
	// nothing of how often or how early it runs.
	for i, n := range g.random.Perm(b.layers * b.width) {
		layer, rank := n/b.width, n%b.width
		fmt.Fprintf(&header, "uint64_t %s(uint64_t);\n", functionName(layer, rank))
		g.writeFunction(&parts[i%b.files], layer, rank)
	}

	parts[0].WriteString("\nuint64_t (*const entries[ENTRY_COUNT])(uint64_t) = {\n")
	for rank := range b.width {
		fmt.Fprintf(&parts[0], "    %s,\n", functionName(0, rank))
	}
	parts[0].WriteString("};\n")

	files := map[string][]byte{"generated.h": header.Bytes()}
	for i, name := range b.sources() {
		files[name] = parts[i].Bytes()
	}
	return files
}

// Within a layer, functions of low rank are called most.
func functionName(layer, rank int) string { return fmt.Sprintf("f%d_%d", layer, rank) }

type generator struct {
	blueprint
	random *rand.Rand
}

// rareOdds holds the chances, out of 256, that a branch goes its rarer way.
// Most are easy to predict, or mispredictions would hide the cost of fetching.
var rareOdds = []int{1, 1, 1, 2, 2, 4, 8, 48}

func (g generator) writeFunction(out *bytes.Buffer, layer, rank int) {
	fmt.Fprintf(out, "\nuint64_t %s(uint64_t x) {\n", functionName(layer, rank))
	for branch := range g.branches {
		usual, rare := g.arithmetic(), g.arithmetic()
		if branch < 2 && layer+1 < g.layers {
			// Calling the same rank makes every function reachable, so
			// that LTO cannot shrink the program by dropping some.
			usual = fmt.Sprintf("%s(%s)", functionName(layer+1, g.skewedRank()), usual)
			rare = fmt.Sprintf("%s(%s)", functionName(layer+1, rank), rare)
		}
		// Either arm may be the usual one, so only a profile can tell.
		odds, first, second := rareOdds[g.random.IntN(len(rareOdds))], rare, usual
		if g.random.IntN(2) == 0 {
			odds, first, second = 256-odds, usual, rare
		}
		// The high bits of a product are the well mixed ones.
		fmt.Fprintf(out, "    if ((x >> %d & 255) < %d)\n        x = %s;\n    else\n        x = %s;\n",
			32+g.random.IntN(24), odds, first, second)
	}
	out.WriteString("    return x;\n}\n")
}

// skewedRank falls in the first quarter of a layer half of the time.
func (g generator) skewedRank() int {
	n := g.random.IntN(g.width)
	return n * n / g.width
}

// arithmetic returns a one-to-one function of x, so a wrong value stays wrong.
// Its 64-bit constants give much machine code for little compile time.
func (g generator) arithmetic() string {
	r := g.random
	return fmt.Sprintf("((x ^ %#xu) * %#xu + %#xu) ^ %#xu", r.Uint64(), r.Uint64()|1, r.Uint64(), r.Uint64())
}
